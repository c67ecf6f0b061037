// One object's history.

import { h } from "../dom.js";
import { bytes, duration, elapsed, kindName, number, objectName, plural, words } from "../format.js";
import { noReconciles } from "../parts/empty.js";
import { laneCard, mostBars } from "../parts/lane-card.js";
import { reconcileTable } from "../parts/reconciles.js";
import { dash, pageQuery, pager, table } from "../parts/table.js";
import { card, estimate, facts } from "../parts/text.js";
import { taskName, totalColumns } from "../parts/totals.js";
/** @import { List, ObjectTotal, Reconcile, TaskTotal } from "../types.js" */

/** @type {import("./index.js").View} */
export async function objectView(context) {
  const { get, params, range, now } = context;
  const { kind, namespace, name, uid } = params;
  const query = { ...range.query, kind, namespace, name, uid };
  /** @type {[List<ObjectTotal>, List<TaskTotal>, List<Reconcile>, List<Reconcile>]} */
  const [totals, tasks, bars, rows] = await Promise.all([
    get("objects", { ...query, limit: 1 }),
    get("tasks", { ...query, limit: 10 }),
    get("reconciles", { ...query, limit: mostBars }),
    get("reconciles", { ...query, ...pageQuery(params) }),
  ]);

  const [total] = totals.items;
  const page = {
    title: objectName(params),
    subtitle: [kindName(total?.kind ?? kind ?? ""), total?.group, name && total?.uid].filter(Boolean).join(" · "),
  };
  if (!bars.items.length) return { ...page, body: [total && summary(total), h("div.card", {}, noReconciles(context))] };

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
  const counted = total.runs > 0;
  return h(
    "section.card.lead",
    { "aria-label": "Summary" },
    facts([
      ["Reconciles", counted && number(total.runs)],
      ["Per minute", counted && number(total.runs_per_minute)],
      ["Errors", counted && number(total.errors)],
      ["Changed nothing", total.changed + total.unchanged > 0 && plural(total.unchanged, "run")],
      ["Wall time", counted && duration(total.wall_seconds)],
      ["CPU time", total.cpu_seconds > 0 && duration(total.cpu_seconds)],
      ["Peak memory", total.peak_memory_bytes > 0 && bytes(total.peak_memory_bytes)],
      ["Sampled runs", total.sampled_runs > 0 && estimate(number(total.sampled_runs))],
      ["Worker time", total.worker_seconds > 0 && estimate(duration(total.worker_seconds))],
    ]),
  );
}

/**
 * The pause before each reconcile shows a missing back-off at a glance.
 * @param {Reconcile[]} reconciles Newest first.
 * @param {number} now
 */
function history(reconciles, now) {
  /** @param {Reconcile} reconcile */
  const pause = (reconcile) => {
    const before = reconciles[reconciles.indexOf(reconcile) + 1];
    return before?.end ? duration(elapsed({ start: before.end, end: reconcile.start }, now)) : dash;
  };
  return reconcileTable(reconciles, now, [
    { title: "Pause before it", type: "figure", cell: pause },
    { title: "Effect", type: "name", cell: ({ effect }) => (effect ? words(effect) : dash) },
  ]);
}
