// The tables of objects, kinds and tasks. The profiler sorts, filters and pages them, so their size does not matter.

import { h } from "../dom.js";
import { duration, kindName, kindNamer, number, percent } from "../format.js";
import { choice, csvButton, filterChips, searchBox, select } from "../parts/controls.js";
import { empty, noReconciles, noTasks, widenRange } from "../parts/empty.js";
import { objectColumn } from "../parts/reconciles.js";
import { dash, pageQuery, pager, table } from "../parts/table.js";
import { link } from "../parts/text.js";
import { sampledColumns, taskName, totalColumns } from "../parts/totals.js";
import { hrefTo, kindParams, objectFilter } from "../route.js";
/** @import { Content } from "../dom.js" */
/** @import { Column } from "../parts/table.js" */
/** @import { Effects, KindTotal, List, ObjectTotal, Sampled, TaskTotal, Totals } from "../types.js" */
/** @import { Context, View } from "./index.js" */

/** The menu lists this many of the costliest kinds. The filter finds the others. */
const kindsOffered = 200;

/** @type {View} */
export async function objectsView(context) {
  /** @param {ObjectTotal[]} rows @param {KindTotal[]} kinds @returns {Column<ObjectTotal>[]} */
  const columnsOf = (rows, kinds) => [objectColumn([...kinds, ...rows]), ...reconcileColumns(rows)];
  return { title: "Objects", body: await totalsCard(context, "objects", columnsOf, noReconciles) };
}

/** @type {View} */
export async function kindsView(context) {
  /** @param {KindTotal} total */
  const cell = ({ kind, group }) => [
    link(hrefTo("objects", kindParams({ group, kind })), kindName(kind)),
    " ",
    h("span.muted", {}, group),
  ];
  /** @param {KindTotal[]} rows @returns {Column<KindTotal>[]} */
  const columnsOf = (rows) => [
    { title: "Kind", type: "name", sort: "kind", cell },
    { title: "Objects", type: "figure", sort: "objects", cell: (row) => number(row.objects) },
    ...reconcileColumns(rows),
  ];
  return { title: "Kinds", body: await totalsCard(context, "kinds", columnsOf, noReconciles) };
}

/** @type {View} */
export async function tasksView(context) {
  /** @param {TaskTotal[]} rows @returns {Column<TaskTotal>[]} */
  const columnsOf = (rows) => {
    const { runs, rate, errors, wall, memory, cpu } = totalColumns(rows);
    const nameOf = kindNamer(rows);
    return [
      { title: "Task", type: "name", sort: "name", cell: taskName },
      {
        title: "Kind",
        sort: "kind",
        cell: (row) => h("div.clip.narrow", {}, link(hrefTo("objects", kindParams(row)), nameOf(row))),
      },
      runs,
      rate,
      errors,
      wall,
      memory,
      {
        title: "CPU a run",
        type: "figure",
        cell: (row) => (row.runs && !row.continued_runs ? duration(row.cpu_seconds / row.runs) : dash),
      },
      cpu,
    ];
  };
  return { title: "Tasks", body: await totalsCard(context, "tasks", columnsOf, noTasks) };
}

/**
 * Whether the log or its processes showed any run, as opposed to the queues alone.
 * @param {Totals} row
 */
function isCounted(row) {
  return row.runs > 0 || Boolean(row.continued_runs);
}

/**
 * Beside estimates, the exact columns that hold nothing make room.
 * @param {(Totals & Sampled & Effects)[]} rows
 * @returns {Column<Totals & Sampled & Effects>[]}
 */
function reconcileColumns(rows) {
  const { runs, rate, errors, wall, memory, cpu } = totalColumns(rows);
  /** @type {Column<Effects>} */
  const unchanged = {
    title: "Unchanged",
    type: "figure",
    hint: "The part of the runs that changed nothing, among those whose effect is known",
    cell: (row) => (row.changed + row.unchanged ? percent(row.unchanged / (row.changed + row.unchanged)) : dash),
  };
  if (!rows.some((row) => row.worker_seconds || row.sampled_runs))
    return [runs, rate, errors, unchanged, wall, memory, cpu];
  const exact = [
    ...(rows.some(isCounted) ? [runs, errors, wall] : []),
    ...(rows.some((row) => row.cpu_seconds) ? [memory, cpu] : []),
  ];
  return [
    ...exact.map((column) => ({
      ...column,
      cell: (/** @type {Totals} */ row) => (isCounted(row) ? column.cell(row) : dash),
    })),
    ...sampledColumns(rows),
  ];
}

/**
 * @template T
 * @param {Context} context
 * @param {"objects" | "kinds" | "tasks"} route
 * @param {(rows: T[], kinds: KindTotal[]) => Column<T>[]} columnsOf
 * @param {(context: Context) => Content} whenEmpty
 */
async function totalsCard(context, route, columnsOf, whenEmpty) {
  const { get, params, range } = context;
  /** @type {KindTotal[]} */
  const kinds = (await get("kinds", { ...range.totals, limit: kindsOffered })).items;
  // Reconciles that start no process have no CPU time to be ranked by.
  const byWork = route !== "tasks" && !kinds[0]?.cpu_seconds && kinds.some((total) => total.worker_seconds);
  const { q, order, sort = byWork ? "worker_seconds" : "cpu_seconds" } = params;
  const filter = { q, ...objectFilter(params) };
  const query = { ...range.totals, ...filter, sort, order };
  /** @type {List<T>} */
  const list = await get(route, { ...query, ...pageQuery(params) });

  const grouping = [
    { label: "Objects", href: hrefTo("objects"), current: route === "objects" },
    { label: "Kinds", href: hrefTo("kinds"), current: route === "kinds" },
  ];
  const noMatch = empty("Nothing matches", "", link(hrefTo(route), "Clear the filters"), widenRange(context));
  const none = Object.values(filter).some(Boolean) ? noMatch : whenEmpty(context);
  return h(
    "section.card",
    {},
    h(
      "header.toolbar",
      {},
      route !== "tasks" && choice("Add up by", grouping),
      searchBox(params, route === "tasks" ? "Filter by task" : "Filter by kind or name"),
      route === "kinds" ? filterChips(params, "kind", "group") : kindMenu(context, kinds),
      filterChips(params, "namespace", "name", "uid"),
      csvButton(route, query),
    ),
    list.items.length ? table(columnsOf(list.items, kinds), list.items, { sorting: { sort, order } }) : none,
    pager(params, list),
  );
}

/**
 * @param {Context} context
 * @param {KindTotal[]} kinds
 */
function kindMenu({ params }, kinds) {
  const nameOf = kindNamer(kinds);
  /** @param {import("../route.js").Params} picked */
  const valueOf = ({ kind, group }) => [kind, group].filter(Boolean).join(".");
  /** @type {[string, string][]} */
  const options = kinds.filter(({ kind }) => kind).map((each) => [valueOf(kindParams(each)), nameOf(each)]);
  options.sort(([a], [b]) => a.localeCompare(b));
  const byValue = new Map(kinds.map((each) => [valueOf(kindParams(each)), kindParams(each)]));
  return select(
    "Kind",
    valueOf(params),
    [["", "All kinds"], ...options],
    (value) => byValue.get(value) ?? { kind: "", group: "" },
  );
}
