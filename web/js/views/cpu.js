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
  /** @type {[Awaited<ReturnType<typeof loadUsage>>, List<ObjectTotal>, List<TaskTotal>, Content]} */
  const [usage, byCPU, tasks, profile] = await Promise.all([
    loadUsage(context),
    get("objects", top),
    get("tasks", top),
    latestProfileCard(context, "cpu"),
  ]);
  const costliest = byCPU.items.filter((object) => object.cpu_seconds);
  const cards = [
    await busiestCard(context, costliest.length > 0),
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
 * @param {import("./index.js").Context} context
 * @param {boolean} hasCPU Whether the objects can be ranked by CPU time too.
 */
async function busiestCard({ get, range, status }, hasCPU) {
  /** @param {"worker_seconds" | "wall_seconds"} sort */
  const topBy = async (sort) => {
    /** @type {List<ObjectTotal>} */
    const { items } = await get("objects", { ...range.totals, sort, limit: summaryRows });
    return items.filter((object) => object[sort] || object.errors);
  };
  const sampled = recordingHas(status, "queues")
    ? (await topBy("worker_seconds")).filter((object) => object.worker_seconds)
    : [];
  if (sampled.length) {
    const actions = link(hrefTo("objects", { sort: "worker_seconds" }), "All objects");
    return card(
      { title: "Objects with the most worker time", actions },
      table([objectColumn(sampled), ...sampledColumns(sampled)], sampled),
    );
  }
  const objects = hasCPU ? [] : await topBy("wall_seconds");
  if (!objects.length) return null;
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
