// A row of charts for each executor, and under a pool's, one for each of its threads.

class ChartRow {
  /**
   * @param {string} className
   * @param {Chart[]} others the charts after load
   */
  constructor(className, ...others) {
    this.charts = [new Chart(["busy", "CPU"], asShare, 1), ...others];
    this.name = make("div", "name");
    this.doing = make("div", "doing quiet");
    this.identity = make("div", "identity", this.name, this.doing);
    this.element = make("div", className, this.identity, ...this.charts.map((chart) => chart.element));
  }

  /** @type {(name: string, note: string, doing: string, isStuck: boolean) => void} */
  describe(name, note, doing, isStuck) {
    this.name.replaceChildren(name, " ", make("span", "quiet", note));
    this.name.title = name;
    this.doing.textContent = this.doing.title = doing;
    this.doing.classList.toggle("bad", isStuck);
    this.element.classList.toggle("stuck", isStuck);
  }

  /** @type {(clock: number, ...values: number[][]) => void} */
  plot(clock, ...values) {
    this.charts.forEach((chart, index) => chart.add(clock, ...values[index]));
  }
}

/** @param {ThreadStats} thread */
function activityOf(thread) {
  if (thread.id === 0) return "ended";
  if (thread.running === "") return "idle";
  return `${thread.is_stalled ? "stuck in" : "running"} ${thread.running}`;
}

class ExecutorView {
  /** @param {ExecutorStats} stats */
  constructor(stats) {
    this.row = new ChartRow(
      "row",
      new Chart(["lag", "mean wait"], asDuration, 0.01),
      new Chart(["queued"], asCount, 10),
      new Chart(["tasks active", "suspended"], asCount, 10),
    );
    const subject = { executor: stats.name };
    this.size = new Setting("threads", "threads", subject);
    this.limit = new Setting("queue limit", "max_queued", subject);
    this.limit.input.title = "0 means no limit";
    this.row.identity.append(make("div", "settings", this.size.element, this.limit.element));
    /** @type {ChartRow[]} */
    this.threads = [];
    this.threadList = make("details", "", make("summary", "quiet", "each thread"));
    this.threadList.open = stats.kind === "pool" && stats.max_threads <= 4;
    this.threadList.ontoggle = () => this.redraw();
    this.size.element.hidden = this.threadList.hidden = stats.kind === "loop";
    this.element = make("div", "executor", this.row.element, this.threadList);
  }

  /** @type {(stats: ExecutorStats, before: ExecutorStats | undefined, clock: number, seconds: number) => void} */
  update(stats, before, clock, seconds) {
    const isLoop = stats.kind === "loop";
    const facts = [
      isLoop ? activityOf(stats.per_thread[0]) : counted(stats.threads, "thread"),
      ...(stats.stalls > 0 ? [counted(stats.stalls, "stall")] : []),
      ...(stats.errors > 0 ? [counted(stats.errors, "error")] : []),
      ...(stats.backend_note ? [stats.backend_note] : []),
    ];
    const kind = isLoop ? `loop on ${stats.backend}` : stats.kind.replace("_", " ");
    this.row.describe(stats.name, kind, facts.join(" · "), stats.is_stuck);
    this.size.show(stats.max_threads);
    this.limit.show(stats.max_queued);
    if (!isLoop) this.updateThreads(stats, before, clock, seconds);
    if (!before) return;

    const rate = ratesOf(stats, before, seconds);
    /** @param {"busy_time" | "runs"} counter */
    const summed = (counter) => rate((each) => each.per_thread.reduce((sum, thread) => sum + thread[counter], 0));
    const load = [summed("busy_time"), rate((each) => each.cpu_time)];
    this.row.plot(
      clock,
      load.map((time) => Math.min(1, time / Math.max(1, stats.threads))),
      [stats.lag, summed("runs") > 0 ? rate((each) => each.queue_time) / summed("runs") : 0],
      [stats.queue_depth],
      [stats.tasks_active, stats.tasks_live - stats.tasks_active],
    );
  }

  /** @type {(stats: ExecutorStats, before: ExecutorStats | undefined, clock: number, seconds: number) => void} */
  updateThreads(stats, before, clock, seconds) {
    stats.per_thread.forEach((thread, index) => {
      if (index === this.threads.length) {
        const charts = [new Chart(["lag"], asDuration, 0.01), new Chart(["runs/s"], asCount, 10)];
        this.threads.push(new ChartRow("row thread", ...charts));
        this.threadList.append(this.threads[index].element);
      }
      const row = this.threads[index];
      row.element.hidden = thread.id === 0;
      row.describe(`thread ${index}`, `id ${thread.id}`, activityOf(thread), thread.is_stalled);
      if (!before?.per_thread[index]) return;
      const rate = ratesOf(thread, before.per_thread[index], seconds);
      const load = [rate((each) => each.busy_time), rate((each) => each.cpu_time)];
      row.plot(clock, load.map((share) => Math.min(1, share)), [thread.lag], [rate((each) => each.runs)]);
    });
  }

  charts() {
    return [this.row, ...this.threads].flatMap((row) => row.charts);
  }

  redraw() {
    for (const chart of this.charts()) chart.draw();
  }

  remove() {
    for (const chart of this.charts()) chart.graph?.destroy();
    this.element.remove();
  }
}

/** @type {Map<number, ExecutorView>} */
const executorViews = new Map();

/** @type {(now: Reading, before: Reading | undefined) => void} */
function showExecutors(now, before) {
  for (const [id, view] of executorViews) {
    if (before && now.executors.some((stats) => stats.id === id)) continue;
    view.remove();
    executorViews.delete(id);
  }
  for (const stats of now.executors) {
    const view = executorViews.get(stats.id) ?? new ExecutorView(stats);
    executorViews.set(stats.id, view);
    if (!view.element.isConnected) byId("executor-rows").append(view.element);
    const earlier = before?.executors.find((each) => each.id === stats.id);
    view.update(stats, earlier, now.clock, now.clock - (before?.clock ?? 0));
  }
}
