// What each controller did in the range, by the operator's own metrics.

import { h } from "../dom.js";
import { duration, moment, number } from "../format.js";
import { csvButton, filterChips, searchBox } from "./controls.js";
import { empty, noMetrics } from "./empty.js";
import { dash, meter, pageQuery, pager, table } from "./table.js";
import { card } from "./text.js";
/** @import { ControllerTotal, List } from "../types.js" */
/** @import { Column } from "./table.js" */

/** The charts below the table should stay within reach. */
const rowsShown = 10;

/**
 * @param {number} seconds
 * @param {number} count
 */
function mean(seconds, count) {
  return count && seconds ? duration(seconds / count) : dash;
}

/** @type {Column<ControllerTotal>[]} */
const columns = [
  { title: "Controller", type: "name", sort: "name", cell: (c) => h("span", { title: c.name }, c.name) },
  {
    title: "Busy workers",
    type: "figure",
    sort: "active_workers",
    cell: (c) =>
      c.max_workers ? meter(`${c.active_workers} of ${c.max_workers}`, c.active_workers / c.max_workers) : dash,
  },
  { title: "Queue", type: "figure", sort: "queue_depth", cell: (c) => (c.no_queue ? dash : number(c.queue_depth)) },
  {
    title: "Longest running",
    type: "figure",
    sort: "longest_running_seconds",
    cell: (c) => (c.longest_running_seconds ? duration(c.longest_running_seconds) : dash),
  },
  { title: "Reconciles", type: "figure", sort: "reconciles", cell: (c) => number(c.reconciles) },
  { title: "Errors", type: "figure", sort: "errors", cell: (c) => (c.no_results ? dash : number(c.errors)) },
  { title: "Retries", type: "figure", sort: "retries", cell: (c) => (c.no_queue ? dash : number(c.retries)) },
  { title: "Mean time", type: "figure", cell: (c) => mean(c.reconcile_seconds, c.reconciles) },
  { title: "Mean wait", type: "figure", cell: (c) => mean(c.queue_seconds, c.dequeued) },
];

/** @param {import("../views/index.js").Context} context */
export async function controllersCard(context) {
  const { get, params, range } = context;
  const { order, sort = "reconciles" } = params;
  const q = params.q ?? params.controller;
  const query = { ...range.totals, q, sort, order };
  /** @type {List<ControllerTotal>} */
  const list = await get("controllers", { ...query, ...pageQuery(params), limit: rowsShown });
  if (!list.items.length && !q) return h("div.card", {}, noMetrics(context));

  const since = Math.min(...list.items.map((c) => Date.parse(c.since)));
  const time = Math.max(...list.items.map((c) => Date.parse(c.time)));
  // A counter's earlier gains cannot be placed in time.
  const start = since > range.from ? `since the first scrape, at ${moment(since)}` : "over the range";
  return card(
    {
      title: "Controllers",
      note: list.items.length > 0 && `counts are ${start}; workers and queues are as at ${moment(time)}`,
      actions: [
        filterChips(params, "controller"),
        searchBox(params, "Filter by name"),
        csvButton("controllers", query),
      ],
    },
    list.items.length ? table(columns, list.items, { sorting: { sort, order } }) : empty("Nothing matches", ""),
    pager(params, list),
  );
}
