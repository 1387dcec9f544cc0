/** @type {Map<string, HTMLElement>} Entries are kept, so that one being read stays open. */
let stallEntries = new Map();

/** @param {Stall} stall */
function stallEntry(stall) {
  const summary = make(
    "summary",
    "",
    make("span", "quiet", asTimeOfDay(stall.noticed_at)),
    make("b", "", stall.handler),
    make("span", "", `held ${stall.executor} for at least ${asDuration(stall.elapsed)}`),
    make("span", "bad", stall.system_call ? `${stall.cause} in ${stall.system_call}` : stall.cause),
    make("span", "quiet", `thread ${stall.thread_id}`),
  );
  const frames = stall.backtrace.map((frame, depth) => `#${depth} ${frame}`).join("\n");
  const backtrace = make("pre", "", frames || "The run ended before a backtrace could be taken.");
  return make("details", "entry", summary, make("p", "", stall.advice), backtrace);
}

/** @param {Stall[]} stalls oldest first */
function showStalls(stalls) {
  const list = byId("stall-list");
  const entries = new Map();
  if (stallEntries.size === 0) list.replaceChildren();
  for (const stall of stalls) {
    const key = `${stall.thread_id} ${stall.noticed_at}`;
    const entry = stallEntries.get(key) ?? stallEntry(stall);
    if (stallEntries.size === 0 && stall === stalls[stalls.length - 1]) entry.setAttribute("open", "");
    if (!entry.isConnected) list.prepend(entry);
    entries.set(key, entry);
  }
  for (const [key, entry] of stallEntries) if (!entries.has(key)) entry.remove();
  stallEntries = entries;
  if (stalls.length === 0) list.append(make("p", "empty", "Nothing has held a thread past the threshold."));
}
