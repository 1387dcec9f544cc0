// Takes a reading each second while the page is in view, and wires up the header.

const thresholdSetting = new Setting("stall threshold, ms", "stall_threshold_ms");
/** @type {Reading | undefined} */
let latest;
/** @type {Reading | undefined} */
let previous;
let isPaused = false;

/** @type {(text: string, isBad: boolean) => void} */
function showHealth(text, isBad) {
  Object.assign(byId("health"), { textContent: text, title: text, className: isBad ? "pill bad" : "pill" });
  document.title = `${isBad ? `${text} · ` : ""}${latest?.process.name ?? ""} · Heddle`;
}

/** @param {Reading} now */
function showHeader(now) {
  const stuck = now.executors.filter((executor) => executor.is_stuck).map((executor) => executor.name);
  showHealth(stuck.length > 0 ? `stuck: ${stuck.join(", ")}` : "healthy", stuck.length > 0);
  byId("process").textContent = `${now.process.name} (${now.process.id})`;
  byId("record").textContent = now.is_tracing ? "Stop recording" : "Record trace";
  byId("record").classList.toggle("bad", now.is_tracing);
  thresholdSetting.show(Math.round(now.stall_threshold * 1000));
}

async function refresh() {
  const [now, { stalls }] = /** @type {[Reading, { stalls: Stall[] }]} */ (
    await Promise.all(["metrics.json", "stalls.json"].map(async (path) => (await ask(path)).json()))
  );
  previous = latest?.process.id === now.process.id ? latest : undefined;
  latest = now;
  showHeader(now);
  showExecutors(now, previous);
  showHandlers(now, previous);
  showPipelines(now, previous);
  showWaits(now);
  showStalls(stalls);
}

async function keepRefreshing() {
  try {
    if (!isPaused && !document.hidden) await refresh();
  } catch (error) {
    showHealth("no answer", true);
    byId("health").title = String(error);
  }
  setTimeout(keepRefreshing, latest && !previous ? 250 : 1000);
}

async function toggleRecording() {
  if (!latest) return;
  await ask(latest.is_tracing ? "trace/stop" : "trace/start", {});
  latest.is_tracing = !latest.is_tracing;
  showHeader(latest);
}

async function downloadTrace() {
  const href = URL.createObjectURL(await (await ask("trace")).blob());
  Object.assign(make("a"), { href, download: "heddle-trace.json" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

takeToken();
byId("threshold").append(thresholdSetting.element);
byId("record").onclick = reporting(toggleRecording);
byId("download").onclick = reporting(downloadTrace);
byId("dump").onclick = reporting(takeDump);
byId("task-search").oninput = showTasks;
byId("task-search").addEventListener("focus", reporting(async () => taskDump ?? takeDump()), { once: true });
byId("handler-search").oninput = () => latest && showHandlers(latest, previous);
byId("pause").onclick = () => {
  isPaused = !isPaused;
  byId("pause").textContent = isPaused ? "Resume" : "Pause";
  if (isPaused) showHealth("paused", false);
};
byId("unlock").onsubmit = reporting(async () => {
  sessionStorage.setItem("token", inputById("token").value.trim());
  byId("unlock").hidden = true;
});
for (const change of ["resize", "scrollend"]) addEventListener(change, () => executorViews.forEach((view) => view.redraw()));
keepRefreshing();
