// One object's history.

import { h } from "../dom.js";
import { bytes, duration, elapsed, failure, kindName, number, objectName, plural, words } from "../format.js";
import { empty, noReconciles } from "../parts/empty.js";
import { laneCard, mostBars } from "../parts/lane-card.js";
import { objectColumn, reconcileTable } from "../parts/reconciles.js";
import { dash, pageQuery, pager, table } from "../parts/table.js";
import { card, estimate, facts } from "../parts/text.js";
import { runCount, taskName, totalColumns } from "../parts/totals.js";
import { objectFilter } from "../route.js";
/** @import { List, ListedReconcile, ObjectTotal, TaskTotal } from "../types.js" */

/** @type {import("./index.js").View} */
export async function objectView(context) {
  const { get, params, range, now } = context;
  const { kind, name } = params;
  const query = { ...range.totals, ...objectFilter(params) };
  /** @type {[List<ObjectTotal>, List<TaskTotal>, List<ListedReconcile>, List<ListedReconcile>]} */
  const [totals, tasks, bars, rows] = await Promise.all([
    get("objects", { ...query, limit: 10 }),
    get("tasks", { ...query, limit: 10 }),
    get("reconciles", { ...query, limit: mostBars }),
    get("reconciles", { ...query, ...pageQuery(params) }),
  ]);

  // An address without a group can match an object in each of several.
  if (totals.items.length > 1) {
    const choices = table([objectColumn(totals.items), totalColumns(totals.items).runs], totals.items);
    return { title: objectName(params), body: card({ title: "Several objects have this name" }, choices) };
  }
  const [total] = totals.items;
  const page = {
    title: objectName(params),
    subtitle: [kindName(total?.kind ?? kind ?? ""), total?.group, name && total?.uid].filter(Boolean).join(" · "),
  };
  if (!bars.items.length) {
    const sampledOnly = empty(
      "Its reconciles are not in the log",
      "The figures above are sampled from the work queue in the operator's memory.",
    );
    return {
      ...page,
      body: [total && summary(total), h("div.card", {}, total?.sampled_runs ? sampledOnly : noReconciles(context))],
    };
  }

  const { runs, errors, wall, memory, cpu } = totalColumns(tasks.items);
  return {
    ...page,
    body: [
      total && summary(total),
      laneCard(context, "History", bars),
      tasks.items.length > 0 &&
        card(
          { title: "Costliest tasks" },
          table([{ title: "Task", type: "name", cell: taskName }, runs, errors, wall, memory, cpu], tasks.items),
        ),
      card({ title: "Reconciles" }, history(rows.items, now), pager(params, rows)),
    ],
  };
}

/** @param {ObjectTotal} total */
function summary(total) {
  const counted = total.runs > 0 || Boolean(total.continued_runs);
  return h(
    "section.card.lead",
    { "aria-label": "Summary" },
    facts([
      ["Reconciles", counted && runCount(total)],
      ["Per minute", counted && number(total.runs_per_minute)],
      ["Errors", counted && number(total.errors)],
      ["Last failure", total.errors > 0 && failure(total)],
      ["Changed nothing", total.changed + total.unchanged > 0 && plural(total.unchanged, "run")],
      ["Wall time", total.wall_seconds > 0 && duration(total.wall_seconds)],
      ["CPU time", total.cpu_seconds > 0 && duration(total.cpu_seconds)],
      ["Peak memory", total.peak_memory_bytes > 0 && bytes(total.peak_memory_bytes)],
      ["Sampled runs", total.sampled_runs > 0 && estimate(number(Math.round(total.sampled_runs)))],
      ["Worker time", total.worker_seconds > 0 && estimate(duration(total.worker_seconds))],
    ]),
  );
}

/**
 * The pause before each reconcile shows a missing back-off at a glance.
 * @param {ListedReconcile[]} reconciles Newest first.
 * @param {number} now
 */
function history(reconciles, now) {
  /** @param {ListedReconcile} reconcile */
  const pause = (reconcile) => {
    const before = reconciles[reconciles.indexOf(reconcile) + 1];
    return before?.end ? duration(elapsed({ start: before.end, end: reconcile.start }, now)) : dash;
  };
  return reconcileTable(reconciles, now, [
    { title: "Pause before it", type: "figure", cell: pause },
    { title: "Effect", type: "name", cell: ({ effect }) => (effect ? words(effect) : dash) },
  ]);
}
