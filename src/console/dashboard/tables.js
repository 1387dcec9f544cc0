// The tables of handlers, pipeline stages and waits.

/** @typedef {HandlerStats & { executor: string, rate: number, load: number, threshold: number }} HandlerRow */
/** @typedef {StageStats & { pipeline: string, inflow: number, outflow: number }} StageRow Its times are shares. */

/**
 * @template Row
 * @param {string} what
 * @param {(row: Row) => Durations} durations
 * @param {(keyof Durations)[]} figures
 * @param {(row: Row) => number} alarmAbove
 * @returns {Column<Row>[]}
 */
function durationColumns(what, durations, figures, alarmAbove = () => Infinity) {
  return figures.map((figure) => ({
    title: `${what} ${figure === "p999" ? "p99.9" : figure}`,
    value: (row) => durations(row)[figure],
    format: asDuration,
    isAlarming: (row) => figure !== "total" && durations(row)[figure] > alarmAbove(row),
  }));
}

/** @type {Column<HandlerRow>[]} */
const handlerColumns = [
  { title: "handler", value: (row) => row.name },
  { title: "executor", value: (row) => row.executor },
  { title: "load", value: (row) => row.load, format: asShare, isBar: true },
  { title: "runs/s", value: (row) => row.rate, format: asCount },
  { title: "runs", value: (row) => row.count, format: asCount },
  { title: "waiting", value: (row) => row.waiting, format: asCount },
  { title: "failed", value: (row) => row.failed, format: asCount, isAlarming: (row) => row.failed > 0 },
  ...durationColumns("run", (/** @type {HandlerRow} */ row) => row.run, ["total", "p50", "p99", "p999", "max"], (row) => row.threshold),
  ...durationColumns("queue", (/** @type {HandlerRow} */ row) => row.queue, ["p50", "p99", "max"], (row) => row.threshold),
];
const handlerTable = new SortedTable("handler-table", "No handler matches.", handlerColumns, "run total");

/** @type {(now: Reading, before: Reading | undefined) => void} */
function showHandlers(now, before) {
  const rows = now.executors.flatMap((executor) => {
    const earlier = new Map(before?.executors.find(({ id }) => id === executor.id)?.handlers.map((each) => [each.name, each]));
    return executor.handlers.map((handler) => {
      const rate = ratesOf(handler, earlier.get(handler.name), now.clock - (before?.clock ?? 0));
      const load = Math.min(1, rate((each) => each.run.total) / Math.max(1, executor.threads));
      const threshold = executor.kind === "blocking_pool" ? Infinity : now.stall_threshold;
      return { ...handler, executor: executor.name, rate: rate((each) => each.count), load, threshold };
    });
  });
  const omitted = now.executors.reduce((sum, executor) => sum + executor.handler_count, 0) - rows.length;
  byId("handler-note").textContent =
    "load and rate are current; percentiles are since the start" + (omitted > 0 ? `; the ${omitted} lightest are left out` : "");
  const matches = searchIn("handler-search");
  handlerTable.show(rows.filter((row) => matches(`${row.name} ${row.executor}`)));
}

/** @type {Column<StageRow>[]} */
const stageColumns = [
  { title: "pipeline", value: (row) => row.pipeline },
  { title: "stage", value: (row) => row.name },
  { title: "workers", value: (row) => row.concurrency, format: asCount },
  { title: "in/s", value: (row) => row.inflow, format: asCount },
  { title: "out/s", value: (row) => row.outflow, format: asCount },
  { title: "queued", value: (row) => row.queued, format: asCount },
  { title: "queue limit", value: (row) => row.capacity, format: asCount },
  { title: "busy", value: (row) => row.busy, format: asShare, isBar: true, isAlarming: (row) => row.busy > 0.9 },
  { title: "waiting for input", value: (row) => row.starved, format: asShare, isBar: true },
  { title: "waiting for room", value: (row) => row.blocked, format: asShare, isBar: true },
];
const stageTable = new SortedTable("stage-table", "No pipeline is running.", stageColumns);

/** @type {(now: Reading, before: Reading | undefined) => void} */
function showPipelines(now, before) {
  const rows = now.pipelines.flatMap((pipeline) =>
    pipeline.stages.map((stage, index) => {
      const earlier = before?.pipelines.find(({ id }) => id === pipeline.id)?.stages[index];
      const rate = ratesOf(stage, earlier, now.clock - (before?.clock ?? 0));
      /** @param {"busy" | "starved" | "blocked"} time */
      const share = (time) => Math.min(1, rate((each) => each[time]) / stage.concurrency);
      const shares = { busy: share("busy"), starved: share("starved"), blocked: share("blocked") };
      const flows = { inflow: rate((each) => each.received), outflow: rate((each) => each.emitted) };
      return { ...stage, ...shares, ...flows, pipeline: pipeline.name };
    }),
  );
  stageTable.show(rows);
}

/** @type {Column<WaitStats>[]} */
const waitColumns = [
  { title: "name", value: (row) => row.name },
  { title: "waiting now", value: (row) => row.waiting, format: asCount },
  { title: "waits", value: (row) => row.count, format: asCount },
  { title: "cancelled", value: (row) => row.cancelled, format: asCount },
  ...durationColumns("wait", (/** @type {WaitStats} */ row) => row.time, ["total", "p50", "p99", "max"]),
];
const waitTable = new SortedTable("wait-table", "", waitColumns, "wait total");

/** @param {Reading} now */
function showWaits(now) {
  byId("waits").hidden = now.waits.length === 0;
  waitTable.show(now.waits);
}
