import { h } from "../dom.js";
import { number } from "../format.js";
import { hrefWith } from "../route.js";
import { paint } from "./text.js";
/** @import { Content } from "../dom.js" */
/** @import { Route } from "../route.js" */
/** @import { List } from "../types.js" */

/**
 * @template T
 * @typedef {object} Column
 * @property {Content} title
 * @property {(row: T) => Content} cell
 * @property {"figure" | "name" | "tree" | "text" | "waterfall"} [type] A figure is set right. Names share the spare width
 *   and are clipped to it; a tree is a wider name; text wraps in it.
 * @property {string} [sort] The API's field to sort by.
 * @property {string} [hint]
 */
/** @typedef {{ sort: string, order?: string }} Sorting */

export const pageSize = 50;

/** A summary shows this many rows of a list, and links to the rest. */
export const summaryRows = 6;

/**
 * @template T
 * @param {Column<T>[]} columns
 * @param {T[]} rows
 * @param {{ sorting?: Sorting, rowClass?: (row: T) => string | undefined }} [options]
 */
export function table(columns, rows, { sorting, rowClass } = {}) {
  const head = h(
    "tr",
    {},
    columns.map((column) => heading(column, sorting)),
  );
  const body = rows.map((row) =>
    h(
      "tr",
      { class: rowClass?.(row) },
      columns.map(({ type, title, cell }) =>
        h("td", { class: type, "data-label": typeof title === "string" && title }, cell(row)),
      ),
    ),
  );
  // In a narrow window, a row that needs much room is laid out as a block.
  const wide = columns.length > 3 || columns.some(({ type }, i) => i > 0 && (type === "text" || type === "name"));
  return h("div.table", { class: wide && "wide" }, h("table", {}, h("thead", {}, head), h("tbody", {}, body)));
}

/**
 * @template T
 * @param {Column<T>} column
 * @param {Sorting} [sorting]
 */
function heading({ title, type, sort, hint }, sorting) {
  const props = { class: type, scope: "col", title: hint };
  if (!sort || !sorting) return h("th", props, title);
  const current = sort === sorting.sort;
  const ascending = sorting.order === "asc";
  const nextAscending = current ? !ascending : type !== "figure";
  return h(
    "th",
    { ...props, "aria-sort": current && (ascending ? "ascending" : "descending") },
    h("a", { href: hrefWith({ sort, order: nextAscending ? "asc" : undefined }) }, title),
  );
}

/**
 * A figure beside a bar that shows its part of the largest.
 * @param {Content} text
 * @param {number} fraction
 * @param {string} [colour]
 */
export function meter(text, fraction, colour = "blue") {
  const style = { ...paint(colour), "--fraction": String(Math.min(1, Math.abs(fraction) || 0)) };
  return h("span.meter", {}, text, h("span.track", { style }));
}

/**
 * Cuts a list that is not paged, and says what is left out.
 * @template T
 * @param {T[]} rows
 * @returns {[T[], Content]}
 */
export function firstRows(rows) {
  const more = rows.length - pageSize;
  return [rows.slice(0, pageSize), more > 0 && h("p.muted.footnote", {}, `${number(more)} more are in the CSV.`)];
}

/** Stands for a figure that is unknown, or does not apply. */
export const dash = h("span.faint.dash", {}, "–");

/**
 * The cursors of the pages so far. The API's lead only forwards, so the address keeps them all.
 * @param {Route["params"]} params
 */
function trail(params) {
  return params.pages?.split(" ") ?? [];
}

/**
 * The query for the current page.
 * @param {Route["params"]} params
 */
export function pageQuery(params) {
  return { limit: pageSize, cursor: trail(params).at(-1) };
}

/**
 * @param {Route["params"]} params
 * @param {List<unknown>} list
 */
export function pager(params, { next }) {
  const cursors = trail(params);
  if (!next && !cursors.length) return null;
  /**
   * @param {string} label
   * @param {string[] | false} pages
   */
  const step = (label, pages) =>
    h("a.button", pages ? { href: hrefWith({ pages: pages.join(" ") }) } : { "aria-disabled": "true" }, label);
  return h(
    "nav.pager",
    { "aria-label": "Pages" },
    h("span.muted", {}, `Page ${number(cursors.length + 1)}`),
    step("Previous", cursors.length > 0 && cursors.slice(0, -1)),
    step("Next", next !== "" && [...cursors, next]),
  );
}
