const maxTableRows = 200;

/**
 * A table that sorts by whichever heading was last pressed.
 * @template Row
 */
class SortedTable {
  /**
   * @param {string} id
   * @param {string} emptyText
   * @param {Column<Row>[]} columns
   * @param {string} [firstSort] a column's title; by default the rows keep their order
   */
  constructor(id, emptyText, columns, firstSort) {
    this.table = byId(id);
    this.emptyText = emptyText;
    this.columns = columns;
    this.sortedBy = columns.find((column) => column.title === firstSort);
    this.isDescending = true;
    /** @type {Row[]} */
    this.rows = [];
    this.headings = columns.map((column) => {
      const button = make("button", "", column.title);
      button.onclick = () => {
        this.isDescending = column === this.sortedBy ? !this.isDescending : column.format !== undefined;
        this.sortedBy = column;
        this.show(this.rows);
      };
      return make("th", column.format ? "" : "text", button);
    });
    this.head = make("thead", "", make("tr", "", ...this.headings));
    this.body = make("tbody");
    this.table.append(this.head, this.body);
  }

  /** @param {Row[]} rows */
  show(rows) {
    this.rows = rows;
    const by = this.sortedBy;
    const sign = this.isDescending ? -1 : 1;
    if (by) rows.sort((a, b) => sign * (Number(by.value(a) > by.value(b)) - Number(by.value(a) < by.value(b))));
    this.headings.forEach((heading, index) => {
      if (this.columns[index] !== by) heading.removeAttribute("aria-sort");
      else heading.setAttribute("aria-sort", this.isDescending ? "descending" : "ascending");
    });
    // Someone who is copying a name must not have it replaced under the pointer.
    const selection = getSelection();
    if (selection?.isCollapsed === false && this.body.contains(selection.anchorNode)) return;

    const lines = rows.slice(0, maxTableRows).map((row) => this.line(row));
    const note = rows.length === 0 ? this.emptyText : `and ${rows.length - lines.length} more`;
    if (rows.length === 0 || rows.length > lines.length) {
      lines.push(make("tr", "", Object.assign(make("td", "empty", note), { colSpan: this.columns.length })));
    }
    this.head.hidden = rows.length === 0;
    this.body.replaceChildren(...lines);
  }

  /** @param {Row} row */
  line(row) {
    const cells = this.columns.map((column) => {
      const value = column.value(row);
      if (!column.format) return Object.assign(make("td", "text", String(value)), { title: String(value) });
      const cell = make("td", column.isBar ? "bar" : "", column.format(Number(value)));
      if (column.isBar) cell.style.setProperty("--share", asShare(Number(value)));
      cell.classList.toggle("bad", column.isAlarming?.(row) ?? false);
      return cell;
    });
    return make("tr", "", ...cells);
  }
}
