// Building the page, and putting figures into words. Text enters the page only as text nodes, so no name is markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function make(tag, className = "", ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {string} id */
const inputById = (id) => /** @type {HTMLInputElement} */ (byId(id));

/**
 * Gives a test of whether a text has every word that is typed in a search box, in any letter case.
 * @param {string} id
 */
function searchIn(id) {
  const words = inputById(id).value.toLowerCase().split(/\s+/);
  return (/** @type {string} */ text) => words.every((word) => text.toLowerCase().includes(word));
}

/** @param {number} seconds */
function asDuration(seconds) {
  /** @type {[number, string][]} */
  const units = [[3600, "h"], [60, "min"], [1, "s"], [1e-3, "ms"], [1e-6, "µs"], [1e-9, "ns"]];
  const unit = units.find(([size]) => seconds >= size * 0.9995);
  return unit ? `${Number((seconds / unit[0]).toPrecision(3))} ${unit[1]}` : "0";
}

const compactNumbers = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
/** @param {number} count */
const asCount = (count) => compactNumbers.format(Math.round(count * 10) / 10);
/** @param {number} share */
const asShare = (share) => `${Math.round(share * 100)}%`;
/** @param {number} unixSeconds */
const asTimeOfDay = (unixSeconds) => new Date(unixSeconds * 1000).toLocaleTimeString();
/** @type {(count: number, noun: string) => string} */
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/**
 * Gives a function that tells how fast a counter rose between two readings of its owner.
 * @template Stats
 * @param {Stats} now
 * @param {Stats | undefined} before
 * @param {number} seconds
 * @returns {(counter: (stats: Stats) => number) => number}
 */
function ratesOf(now, before, seconds) {
  return (counter) => (before && seconds > 0 ? Math.max(0, counter(now) - counter(before)) / seconds : 0);
}

let noticeTimer = 0;
/** @type {(text: string, isBad?: boolean) => void} */
function notify(text, isBad = false) {
  Object.assign(byId("notice"), { textContent: text, className: isBad ? "bad" : "", hidden: false });
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => (byId("notice").hidden = true), 6000);
}

/**
 * Makes a listener that shows whatever `action` throws.
 * @param {() => Promise<unknown>} action
 */
function reporting(action) {
  return (/** @type {Event} */ event) => {
    event.preventDefault();
    action().catch((error) => notify(error.message, true));
  };
}
