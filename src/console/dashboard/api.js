// Talking to the console. Addresses are relative, so that it also works under a proxy's prefix.

/** Moves the token from the address bar to the tab's storage, unless reloading the page needs it there. */
function takeToken() {
  const given = new URLSearchParams(location.search).get("token");
  if (!given) return;
  sessionStorage.setItem("token", given);
  if (document.currentScript?.dataset.readingNeedsToken === "false") {
    history.replaceState(null, "", location.pathname + location.hash);
  }
}

/**
 * Throws the console's own words if it refuses.
 * @param {string} path
 * @param {Record<string, string>} [change] makes it a POST
 */
async function ask(path, change) {
  const token = sessionStorage.getItem("token");
  const patience = new AbortController();
  const timer = setTimeout(() => patience.abort(), path.startsWith("metrics") ? 5000 : 120000);
  const response = await fetch(path, {
    method: change ? "POST" : "GET",
    body: change && new URLSearchParams(change),
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    signal: patience.signal,
  }).finally(() => clearTimeout(timer));
  if (response.status === 401) {
    if (byId("unlock").hidden) scrollTo(0, 0);
    byId("unlock").hidden = false;
  }
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/** A number that follows the process until someone edits it. */
class Setting {
  /**
   * @param {string} title
   * @param {string} parameter of /control
   * @param {Record<string, string>} subject its other parameters
   */
  constructor(title, parameter, subject = {}) {
    this.input = Object.assign(make("input"), { name: parameter, type: "number", min: "0", required: true });
    this.apply = Object.assign(make("button", "", "Set"), { hidden: true });
    this.element = make("form", "setting", make("label", "", `${title} `, this.input), this.apply);
    this.input.oninput = () => (this.apply.hidden = false);
    this.input.onkeydown = (event) => {
      if (event.key !== "Escape") return;
      this.apply.hidden = true;
      this.input.blur();
    };
    this.element.onsubmit = reporting(async () => {
      await ask("control", { ...subject, [parameter]: this.input.value });
      this.apply.hidden = true;
      this.input.blur();
      notify(`${subject.executor ?? "Process"}: ${title} is now ${this.input.value}`);
    });
  }

  /** @param {number} value */
  show(value) {
    if (this.apply.hidden && document.activeElement !== this.input) this.input.value = String(value);
  }
}
