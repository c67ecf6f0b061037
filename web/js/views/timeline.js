import { byController, scrapeLag } from "../chart/load-series.js";
import { units } from "../chart/scale.js";
import { largest, timeChart } from "../chart/time-chart.js";
import { chartPoints } from "../chart/usage-charts.js";
import { usageIntervals } from "../chart/usage-series.js";
import { h } from "../dom.js";
import { filterChips } from "../parts/controls.js";
import { noReconciles } from "../parts/empty.js";
import { laneCard, mostBars } from "../parts/lane-card.js";
import { reconcileTable } from "../parts/reconciles.js";
import { pageQuery, pager } from "../parts/table.js";
import { card } from "../parts/text.js";
import { objectFilter } from "../route.js";
/** @import { List, ListedReconcile, OperatorLoad } from "../types.js" */
/** @import { Context, View } from "./index.js" */

/** @type {View} */
export async function timelineView(context) {
  const { get, params, range, now } = context;
  const filter = objectFilter(params);
  const query = { ...range.query, ...filter };
  /** @type {[List<ListedReconcile>, List<ListedReconcile>, List<OperatorLoad>]} */
  const [bars, rows, load] = await Promise.all([
    get("reconciles", { ...query, limit: mostBars }),
    get("reconciles", { ...query, ...pageQuery(params) }),
    get("operator-load", { ...range.query, points: chartPoints }),
  ]);

  const filters = filterChips(params, ...Object.keys(filter));
  return {
    title: "Timeline",
    body: [
      bars.items.length
        ? laneCard(context, "Reconciles", bars, filters)
        : card({ title: "Reconciles", actions: filters }, noReconciles(context)),
      queueCard(context, load.items.toReversed()),
      rows.items.length > 0 && card({ title: "Newest first" }, reconcileTable(rows.items, now), pager(params, rows)),
    ],
  };
}

/**
 * @param {Context} context
 * @param {OperatorLoad[]} load
 */
function queueCard({ range }, load) {
  const areas = byController(load, "queue_depth");
  if (!areas.some(({ values }) => largest(values))) return null;
  const chart = timeChart({
    label: "Queue depth over time",
    span: range,
    unit: units.count,
    intervals: usageIntervals(load),
    lag: scrapeLag,
    areas,
    short: true,
  });
  return card({ title: "Queue depth", note: "objects that wait for a worker" }, h("div.under-lanes", {}, chart));
}
