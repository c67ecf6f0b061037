// The operator's load: what its own metrics say, and what the kernel counts beside CPU and memory.

import { byController, levels, rates, scrapeLag } from "../chart/load-series.js";
import { units } from "../chart/scale.js";
import { largest, timeChart } from "../chart/time-chart.js";
import { chartPoints, observed } from "../chart/usage-charts.js";
import { usageIntervals } from "../chart/usage-series.js";
import { h } from "../dom.js";
import { controllersCard } from "../parts/controllers.js";
import { card } from "../parts/text.js";
/** @import { Unit } from "../chart/scale.js" */
/** @import { Series } from "../chart/time-chart.js" */
/** @import { Span } from "../range.js" */
/** @import { List, OperatorLoad, Pressure, Usage } from "../types.js" */

/** @typedef {{ title: string, unit: Unit, areas?: Series[], lines?: Series[] }} Panel */

/** @type {import("./index.js").View} */
export async function operatorView(context) {
  const { get, range } = context;
  const query = { ...range.query, points: chartPoints };
  /** @type {[List<OperatorLoad>, List<Usage>, import("../dom.js").Content]} */
  const [loadList, usageList, controllers] = await Promise.all([
    get("operator-load", query),
    get("usage", query),
    controllersCard(context),
  ]);
  const load = loadList.items.toReversed();
  const usage = observed(usageList.items.toReversed());
  return {
    title: "Metrics",
    body: [
      controllers,
      panels(
        "From the operator's own metrics",
        { span: range, intervals: usageIntervals(load), lag: scrapeLag },
        loadPanels(load),
      ),
      panels("From its processes and container", { span: range, intervals: usageIntervals(usage) }, usagePanels(usage)),
    ],
  };
}

/**
 * Draws the panels that show something, and names the rest.
 * @param {string} heading
 * @param {{ span: Span, intervals: Span[], lag?: number }} axis
 * @param {Panel[]} all
 */
function panels(heading, axis, all) {
  if (!axis.intervals.length) return null;
  const drawn = all.filter(({ areas = [], lines = [] }) => [...areas, ...lines].some(({ values }) => largest(values)));
  const flat = all.filter((panel) => !drawn.includes(panel)).map(({ title }) => title);
  const cards = drawn.map(({ title, ...chart }) =>
    card({ title }, timeChart({ ...chart, ...axis, label: title, short: true })),
  );
  return h(
    "section.group",
    {},
    h("h2", {}, heading),
    h("div.panels", {}, cards),
    flat.length > 0 && h("p.muted", {}, `Zero or not measured throughout: ${flat.join(" · ")}.`),
  );
}

/**
 * @param {OperatorLoad[]} load
 * @returns {Panel[]}
 */
function loadPanels(load) {
  // A counter that never moves may be one that the operator does not export.
  /** @param {(interval: OperatorLoad) => number} read */
  const exported = (read) => rates(load, load.some(read) ? read : () => NaN);
  return [
    { title: "Queue depth", unit: units.count, areas: byController(load, "queue_depth") },
    { title: "Busy workers", unit: units.count, areas: byController(load, "active_workers") },
    { title: "Reconcile rate", unit: units.perSecond, areas: byController(load, "reconciles", rates) },
    { title: "Error rate", unit: units.perSecond, areas: byController(load, "errors", rates) },
    {
      title: "Go heap",
      unit: units.bytes,
      areas: [{ name: "In use", colour: "blue", values: levels(load, (l) => l.heap_bytes || NaN) }],
    },
    {
      title: "Goroutines",
      unit: units.count,
      areas: [{ name: "Goroutines", colour: "blue", values: load.map((l) => l.goroutines || NaN) }],
    },
    {
      title: "API requests",
      unit: units.perSecond,
      areas: [{ name: "All", colour: "blue", values: exported((l) => l.api_requests) }],
      lines: [{ name: "Rejected with 429", colour: "vermilion", values: exported((l) => l.api_rejections) }],
    },
    {
      title: "Waits in the client's rate limiter",
      unit: units.seconds,
      areas: [{ name: "Waited each second", colour: "orange", values: exported((l) => l.rate_limit_seconds) }],
    },
  ];
}

/**
 * @param {Usage[]} usage
 * @returns {Panel[]}
 */
function usagePanels(usage) {
  /**
   * @param {string} name
   * @param {string} colour
   * @param {(usage: Usage) => number | undefined} read
   */
  const series = (name, colour, read) => ({ name, colour, values: usage.map((u) => read(u) ?? NaN) });
  /**
   * @param {string} title
   * @param {keyof Pressure} some
   * @param {keyof Pressure} all
   */
  const pressure = (title, some, all) => {
    /** @param {keyof Pressure} field @returns {(usage: Usage) => number} */
    const share = (field) => (u) => (u.container?.pressure?.[field] ?? NaN) / (u.interval_seconds || NaN);
    const areas = [series("Some threads waited", "orange", share(some))];
    return { title, unit: units.fraction, areas, lines: [series("All waited", "vermilion", share(all))] };
  };
  return [
    {
      title: "Reconciles in progress",
      unit: units.count,
      areas: [series("In progress", "orange", (u) => u.reconciles_in_flight)],
    },
    {
      title: "The oldest reconcile",
      unit: units.seconds,
      areas: [series("Age", "orange", (u) => u.oldest_reconcile_seconds)],
    },
    {
      title: "Child processes",
      unit: units.count,
      areas: [
        series("Leaked helpers", "vermilion", (u) => u.leaked_helpers),
        series("Live helpers", "purple", (u) => Math.max(0, u.helpers - u.leaked_helpers)),
        series("Zombies", "grey", (u) => u.zombies),
        series("Others", "orange", (u) => Math.max(0, u.children - u.helpers - u.zombies)),
      ],
    },
    {
      title: "Sockets",
      unit: units.count,
      areas: [series("Open in the operator", "blue", (u) => (u.sockets || u.descriptors ? u.sockets : NaN))],
    },
    {
      title: "File descriptors",
      unit: units.count,
      areas: [series("Open in the operator", "blue", (u) => u.descriptors || NaN)],
    },
    { title: "Threads", unit: units.count, areas: [series("In the operator", "blue", (u) => u.threads || NaN)] },
    {
      title: "Network input",
      unit: units.bytesPerSecond,
      areas: [series("Received by the pod", "blue", (u) => (u.received_bytes ?? NaN) / (u.interval_seconds || 1))],
    },
    {
      title: "CPU throttling",
      unit: units.fraction,
      areas: [
        series("Periods throttled", "vermilion", ({ container: c }) => c && c.throttled_periods / (c.periods || 1)),
      ],
    },
    pressure("CPU pressure", "cpu_waiting_seconds", "cpu_stalled_seconds"),
    pressure("Memory pressure", "memory_waiting_seconds", "memory_stalled_seconds"),
    {
      title: "Page cache",
      unit: units.bytes,
      areas: [series("In the container", "sky", (u) => u.container?.page_cache_bytes)],
    },
  ];
}
