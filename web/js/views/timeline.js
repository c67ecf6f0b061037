import { units } from "../chart/scale.js";
import { byController, controllerReadings, scrapeIntervals } from "../chart/scrapes.js";
import { timeChart } from "../chart/time-chart.js";
import { chartPoints } from "../chart/usage-charts.js";
import { h } from "../dom.js";
import { filterChip } from "../parts/controls.js";
import { blindSpots, empty, noReconciles } from "../parts/empty.js";
import { laneCard, mostBars } from "../parts/lane-card.js";
import { reconcileTable } from "../parts/reconciles.js";
import { pageQuery, pager } from "../parts/table.js";
import { card } from "../parts/text.js";
/** @import { List, Reconcile, Scrape } from "../types.js" */
/** @import { Context, View } from "./index.js" */

/** @type {View} */
export async function timelineView(context) {
  const { get, params, range, now } = context;
  const query = { ...range.query, kind: params.kind, namespace: params.namespace };
  /** @type {[List<Reconcile>, List<Reconcile>, List<Scrape>]} */
  const [bars, rows, scrapes] = await Promise.all([
    get("reconciles", { ...query, limit: mostBars }),
    get("reconciles", { ...query, ...pageQuery(params) }),
    get("operator-metrics", { ...range.query, points: chartPoints }),
  ]);

  const filters = [filterChip(params, "kind"), filterChip(params, "namespace")];
  return {
    title: "Timeline",
    body: [
      bars.items.length
        ? laneCard(context, "Reconciles", bars, filters)
        : card({ title: "Reconciles", actions: filters }, noReconciles(context)),
      queueCard(context, scrapes.items.toReversed()),
      rows.items.length > 0 && card({ title: "Newest first" }, reconcileTable(rows.items, now), pager(params, rows)),
    ],
  };
}

/**
 * @param {Context} context
 * @param {Scrape[]} scrapes
 */
function queueCard({ range, status }, scrapes) {
  const areas = byController(scrapes, (name) => controllerReadings(scrapes, name, "queue_depth"));
  if (!areas.length) {
    const why = "The depth of each controller's queue comes from `workqueue_depth` in the operator's own metrics.";
    return card(
      { title: "Queue depth" },
      empty("No queue was seen in this range", why, blindSpots(status, ["operator-metrics"])),
    );
  }
  const chart = timeChart({
    label: "Queue depth over time",
    span: range,
    unit: units.count,
    intervals: scrapeIntervals(scrapes),
    areas,
    short: true,
  });
  return card({ title: "Queue depth", note: "objects that wait for a worker" }, h("div.under-lanes", {}, chart));
}
