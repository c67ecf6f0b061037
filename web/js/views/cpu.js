// What costs CPU: the top of each list that can answer that for this operator.

import { latestProfileCard } from "../parts/capture-summary.js";
import { noReconciles, recordingHas } from "../parts/empty.js";
import { objectColumn } from "../parts/reconciles.js";
import { summaryRows, table } from "../parts/table.js";
import { card, columns, link } from "../parts/text.js";
import { sampledColumns, taskLinkColumn, totalColumns } from "../parts/totals.js";
import { loadUsage } from "../parts/usage.js";
import { hrefTo } from "../route.js";
/** @import { Content } from "../dom.js" */
/** @import { Column } from "../parts/table.js" */
/** @import { List, ObjectTotal, TaskTotal, Totals } from "../types.js" */

/** @type {import("./index.js").View} */
export async function cpuView(context) {
  const { get, range } = context;
  const top = { ...range.totals, limit: summaryRows };
  /** @type {[Awaited<ReturnType<typeof loadUsage>>, List<ObjectTotal>, List<ObjectTotal>, List<TaskTotal>, Content]} */
  const [usage, byCPU, byWork, tasks, profile] = await Promise.all([
    loadUsage(context),
    get("objects", top),
    get("objects", { ...top, sort: recordingHas(context.status, "queues") ? "worker_seconds" : "wall_seconds" }),
    get("tasks", top),
    latestProfileCard(context, "cpu"),
  ]);
  const costliest = byCPU.items.filter((object) => object.cpu_seconds);
  const cards = [
    busiestCard(byWork.items, costliest.length > 0),
    costliestCard("objects", objectColumn(costliest), costliest),
    costliestCard("tasks", taskLinkColumn(tasks.items), tasks.items),
    profile,
  ];
  return {
    title: "What costs CPU",
    body: [
      usage.cpuCard(usage.splitControl),
      cards.some(Boolean) ? columns(cards) : card({ title: "Objects" }, noReconciles(context)),
    ],
  };
}

/**
 * A reconcile inside the operator's own process has no CPU time of its own, so the time that it takes stands in.
 * @param {ObjectTotal[]} objects
 * @param {boolean} hasCPU Whether the objects can be ranked by CPU time too.
 */
function busiestCard(objects, hasCPU) {
  const sampled = objects.filter((object) => object.worker_seconds);
  if (sampled.length) {
    const actions = link(hrefTo("objects", { sort: "worker_seconds" }), "All objects");
    return card(
      { title: "Objects with the most worker time", actions },
      table([objectColumn(sampled), ...sampledColumns(sampled)], sampled),
    );
  }
  if (hasCPU || !objects.length) return null;
  const { runs, errors, wall } = totalColumns(objects);
  const actions = link(hrefTo("objects", { sort: "wall_seconds" }), "All objects");
  return card(
    { title: "Objects with the most wall time", actions },
    table([objectColumn(objects), runs, errors, wall], objects),
  );
}

/**
 * @template {Totals} T
 * @param {"objects" | "tasks"} view
 * @param {Column<T>} subject
 * @param {T[]} rows
 */
function costliestCard(view, subject, rows) {
  if (!rows.length) return null;
  const { runs, cpu } = totalColumns(rows);
  return card(
    {
      title: `Costliest ${view}`,
      note: "by the CPU time of their child processes",
      actions: link(hrefTo(view), `All ${view}`),
    },
    table([subject, runs, cpu], rows),
  );
}
