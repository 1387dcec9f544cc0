// Small charts over time. The caption is the legend: it gives the latest values, or those under the pointer.

const chartSeconds = 120;

class Chart {
  /**
   * @param {string[]} names of one or two series
   * @param {(value: number) => string} format
   * @param {number} leastScale keeps noise near zero from filling the chart
   */
  constructor(names, format, leastScale) {
    this.names = names;
    this.format = format;
    this.leastScale = leastScale;
    /** @type {number[][]} */
    this.rows = [];
    /** @type {Dygraph | undefined} */
    this.graph = undefined;
    this.values = names.map((_, index) => make("b", index === 0 ? "first" : "second"));
    this.scale = make("span", "scale");
    this.plot = make("div", "plot", make("div"));
    const legend = names.map((name, index) => make("span", "", `${name} `, this.values[index]));
    this.element = make("figure", "", make("figcaption", "", ...legend, this.scale), this.plot);
  }

  /** @type {(clock: number, ...values: number[]) => void} */
  add(clock, ...values) {
    this.rows = this.rows.filter(([time]) => time > clock - chartSeconds && time < clock);
    this.rows.push([clock, ...values]);
    this.draw();
  }

  /** Does nothing out of sight, which keeps a page of hundreds of threads quick. */
  draw() {
    const box = this.plot.getBoundingClientRect();
    if (this.rows.length === 0 || box.width === 0 || box.bottom < -innerHeight || box.top > 2 * innerHeight) return;
    const latest = this.rows[this.rows.length - 1];
    const top = Math.max(this.leastScale, ...this.rows.flatMap((row) => row.slice(1)));
    const style = getComputedStyle(this.plot);
    const view = {
      file: this.rows,
      colors: ["--first", "--second"].map((name) => style.getPropertyValue(name).trim()),
      dateWindow: [Math.min(this.rows[0][0], latest[0] - 15), latest[0]],
      valueRange: [0, top * 1.08],
    };
    const showLatest = () => this.caption(latest, this.format(top));
    this.graph ??= this.makeGraph();
    this.graph.resize(Math.floor(box.width), box.height - 1);
    this.graph.updateOptions({ ...view, unhighlightCallback: showLatest });
    if (!this.plot.matches(":hover")) showLatest();
  }

  makeGraph() {
    const bare = { drawAxis: false, drawGrid: false };
    return new Dygraph(/** @type {HTMLElement} */ (this.plot.firstChild), this.rows, {
      labels: ["time", ...this.names],
      axes: { x: bare, y: bare },
      fillGraph: true,
      fillAlpha: 0.13,
      strokeWidth: 1.5,
      rightGap: 0,
      legend: "never",
      interactionModel: {},
      /** @type {(event: Event, clock: number, points: unknown, row: number) => void} */
      highlightCallback: (_event, clock, _points, row) =>
        this.caption(this.rows[row], `${Math.round(this.rows[this.rows.length - 1][0] - clock)} s ago`),
    });
  }

  /** @type {(row: number[], note: string) => void} */
  caption(row, note) {
    this.values.forEach((place, index) => (place.textContent = this.format(row[index + 1])));
    this.scale.textContent = note;
  }
}
