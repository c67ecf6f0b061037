// The operator's load: what its own metrics say, and what the kernel counts beside CPU and memory.

import { units } from "../chart/scale.js";
import { byController, controllerReadings, increases, rates, scrapeIntervals } from "../chart/scrapes.js";
import { largest, timeChart } from "../chart/time-chart.js";
import { chartPoints } from "../chart/usage-charts.js";
import { usageIntervals } from "../chart/usage-series.js";
import { h } from "../dom.js";
import { duration, moment, number } from "../format.js";
import { blindSpots, empty, widenRange } from "../parts/empty.js";
import { dash, meter, table } from "../parts/table.js";
import { card } from "../parts/text.js";
/** @import { Unit } from "../chart/scale.js" */
/** @import { Figure } from "../chart/scrapes.js" */
/** @import { Series } from "../chart/time-chart.js" */
/** @import { Span } from "../range.js" */
/** @import { Controller, List, Scrape, Usage } from "../types.js" */

/** @typedef {{ title: string, unit: Unit, areas?: Series[], lines?: Series[] }} Panel */

/** @type {import("./index.js").View} */
export async function operatorView(context) {
  const { get, range, status } = context;
  const query = { ...range.query, points: chartPoints };
  /** @type {[List<Scrape>, List<Usage>]} */
  const [scrapeList, usageList] = await Promise.all([get("operator-metrics", query), get("usage", query)]);
  const scrapes = scrapeList.items.toReversed();
  const usage = usageList.items.toReversed();

  const none = empty(
    "No metrics from the operator in this range",
    "Its workers, queues, goroutines and API requests come from its own `/metrics`, at any log level.",
    blindSpots(status, ["operator-metrics"]),
    widenRange(context),
  );
  return {
    title: "The operator's load",
    body: [
      scrapes.length ? controllersCard(scrapes) : h("div.card", {}, none),
      panels("From its own metrics", range, scrapeIntervals(scrapes), scrapePanels(scrapes)),
      panels("From its processes and container", range, usageIntervals(usage), usagePanels(usage)),
    ],
  };
}

/**
 * Draws the panels that show something, and names the rest.
 * @param {string} heading
 * @param {Span} span
 * @param {Span[]} intervals
 * @param {Panel[]} all
 */
function panels(heading, span, intervals, all) {
  if (!intervals.length) return null;
  const drawn = all.filter(({ areas = [], lines = [] }) => [...areas, ...lines].some(({ values }) => largest(values)));
  const flat = all.filter((panel) => !drawn.includes(panel)).map(({ title }) => title);
  const cards = drawn.map(({ title, ...chart }) =>
    card({ title }, timeChart({ ...chart, label: title, span, intervals, short: true })),
  );
  return h(
    "section.group",
    {},
    h("h2", {}, heading),
    h("div.panels", {}, cards),
    flat.length > 0 && h("p.muted", {}, `Zero or unknown throughout: ${flat.join(" · ")}.`),
  );
}

/**
 * @param {Scrape[]} scrapes
 * @returns {Panel[]}
 */
function scrapePanels(scrapes) {
  /** @param {Figure} field */
  const levels = (field) => byController(scrapes, (name) => controllerReadings(scrapes, name, field));
  /** @param {Figure} field */
  const flows = (field) => byController(scrapes, (name) => rates(scrapes, controllerReadings(scrapes, name, field)));
  /** @param {"api_requests_total" | "api_rejections_total" | "rate_limit_seconds_total"} field */
  const flow = (field) =>
    rates(
      scrapes,
      scrapes.map((scrape) => scrape[field]),
    );
  return [
    { title: "Queue depth", unit: units.count, areas: levels("queue_depth") },
    { title: "Busy workers", unit: units.count, areas: levels("active_workers") },
    { title: "Reconcile rate", unit: units.perSecond, areas: flows("reconciles_total") },
    { title: "Error rate", unit: units.perSecond, areas: flows("errors_total") },
    {
      title: "Go heap",
      unit: units.bytes,
      areas: [{ name: "In use", colour: "blue", values: scrapes.map((s) => s.heap_bytes) }],
    },
    {
      title: "Goroutines",
      unit: units.count,
      areas: [{ name: "Goroutines", colour: "blue", values: scrapes.map((s) => s.goroutines) }],
    },
    {
      title: "API requests",
      unit: units.perSecond,
      areas: [{ name: "All", colour: "blue", values: flow("api_requests_total") }],
      lines: [{ name: "Rejected with 429", colour: "vermilion", values: flow("api_rejections_total") }],
    },
    {
      title: "Waits in the client's rate limiter",
      unit: units.seconds,
      areas: [{ name: "Waited each second", colour: "orange", values: flow("rate_limit_seconds_total") }],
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
  const series = (name, colour, read) => ({ name, colour, values: usage.map((u) => read(u) || 0) });
  return [
    {
      title: "Reconciles in flight",
      unit: units.count,
      areas: [series("In flight", "orange", (u) => u.reconciles_in_flight)],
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
    { title: "Sockets", unit: units.count, areas: [series("Open in the operator", "blue", (u) => u.sockets)] },
    { title: "Descriptors", unit: units.count, areas: [series("Open in the operator", "blue", (u) => u.descriptors)] },
    { title: "Threads", unit: units.count, areas: [series("In the operator", "blue", (u) => u.threads)] },
    {
      title: "Network input",
      unit: units.bytesPerSecond,
      areas: [series("Received by the pod", "blue", (u) => (u.received_bytes ?? 0) / (u.interval_seconds || 1))],
    },
    {
      title: "CPU throttling",
      unit: units.fraction,
      areas: [series("Periods throttled", "vermilion", ({ container: c }) => c && c.throttled_periods / c.periods)],
    },
    {
      title: "Page cache",
      unit: units.bytes,
      areas: [series("In the container", "sky", (u) => u.container?.page_cache_bytes)],
    },
  ];
}

/** @param {Scrape[]} scrapes */
function controllersCard(scrapes) {
  const last = scrapes[scrapes.length - 1];
  if (!last.controllers?.length) return null;
  /**
   * @param {Controller} controller
   * @param {Figure} field
   */
  const gain = ({ name }, field) =>
    increases(controllerReadings(scrapes, name, field)).reduce((sum, n) => sum + (n || 0), 0);
  /**
   * @param {number} seconds
   * @param {number} count
   */
  const mean = (seconds, count) => (count ? duration(seconds / count) : dash);
  /** @param {Controller} c */
  const workers = (c) =>
    c.max_workers ? meter(`${c.active_workers} of ${c.max_workers}`, c.active_workers / c.max_workers) : dash;
  return card(
    { title: "Controllers", note: `workers and queue at ${moment(last.time)}, and the rest over the range` },
    table(
      [
        { title: "Controller", type: "name", cell: (c) => c.name },
        { title: "Busy workers", type: "figure", cell: workers },
        { title: "Queue", type: "figure", cell: (c) => (c.no_queue ? dash : number(c.queue_depth)) },
        {
          title: "Longest running",
          type: "figure",
          cell: (c) => (c.longest_running_seconds ? duration(c.longest_running_seconds) : dash),
        },
        { title: "Reconciles", type: "figure", cell: (c) => number(gain(c, "reconciles_total")) },
        { title: "Errors", type: "figure", cell: (c) => (c.no_results ? dash : number(gain(c, "errors_total"))) },
        { title: "Retries", type: "figure", cell: (c) => (c.no_queue ? dash : number(gain(c, "retries_total"))) },
        {
          title: "Mean time",
          type: "figure",
          cell: (c) => mean(gain(c, "reconcile_seconds_total"), gain(c, "reconciles_total")),
        },
        {
          title: "Mean wait",
          type: "figure",
          cell: (c) => mean(gain(c, "queue_seconds_total"), gain(c, "dequeued_total")),
        },
      ],
      last.controllers,
    ),
  );
}
