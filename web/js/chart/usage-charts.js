// The two charts of the ledger: CPU and memory.

import { bytes, cores, percent } from "../format.js";
import { card } from "../parts/text.js";
import { units } from "./scale.js";
import { largest, timeChart } from "./time-chart.js";
import { layersOf, usageIntervals } from "./usage-series.js";
/** @import { Cost, Pod, Usage } from "../types.js" */
/** @import { Chart } from "./time-chart.js" */
/** @import { Split } from "./usage-series.js" */

/** @typedef {Omit<Chart, "label" | "unit" | "intervals"> & { split?: Split, pod?: Pod }} Options The pod gives the limits where the cgroup is unread. */

/** How many intervals to ask for: about one for every two or three pixels. */
export const chartPoints = 200;

/**
 * @param {Usage[]} usage
 * @param {Split} split
 * @param {keyof Cost} measure
 */
function areasOf(usage, split, measure) {
  /** @param {Usage} u */
  const divisor = (u) => (measure === "cpu_seconds" ? u.interval_seconds || 1 : 1);
  return layersOf(usage, split)
    .map(({ name, colour, read }) => ({ name, colour, values: usage.map((u) => read(u, measure) / divisor(u)) }))
    .filter(({ values }) => values.some((value) => value > 0));
}

/**
 * @param {Usage[]} usage
 * @param {(usage: Usage) => number | undefined} read
 */
function total(usage, read) {
  return usage.reduce((sum, u) => sum + (read(u) ?? 0), 0);
}

/** @param {Record<string, number>} byAccount */
function allAccounts(byAccount) {
  return Object.values(byAccount).reduce((sum, value) => sum + value);
}

/**
 * @param {Usage[]} usage
 * @param {Options} options
 */
export function cpuCard(usage, { split = "account", marks, pod, ...options }) {
  const peaks = usage.map((u) => u.peak_cpu_cores);
  const mean = total(usage, (u) => allAccounts(u.cpu_seconds)) / (total(usage, (u) => u.interval_seconds) || 1);
  const throttled = total(usage, (u) => u.container?.throttled_periods) / total(usage, (u) => u.container?.periods);
  // The areas are means, which flatten a spike once an interval is longer than it.
  const merged = usage.some((u) => u.interval_seconds > 1.9);
  const note = [
    `mean ${cores(mean)}`,
    `peak ${cores(largest(peaks))}`,
    throttled > 0 && `throttled ${percent(throttled)}`,
  ];
  return card(
    { title: "CPU", note: note.filter(Boolean).join(" · ") },
    timeChart({
      ...options,
      label: "CPU over time",
      unit: units.cores,
      intervals: usageIntervals(usage),
      areas: areasOf(usage, split, "cpu_seconds"),
      backdrop: merged ? { name: "Busiest second", colour: "pale", values: peaks } : undefined,
      limits: usage.map((u) => (u.container ?? pod)?.cpu_limit_cores || NaN),
      marks: marks?.filter(({ profile }) => !profile || profile === "cpu"),
    }),
  );
}

/**
 * @param {Usage[]} usage
 * @param {Options} options
 */
export function memoryCard(usage, { split = "account", marks, pod, ...options }) {
  const used = usage.map((u) => u.container?.memory_bytes ?? allAccounts(u.memory_bytes));
  const limits = usage.map((u) => (u.container ?? pod)?.memory_limit_bytes || NaN);
  const peak = largest(used);
  const limit = limits[used.indexOf(peak)];
  return card(
    { title: "Memory", note: `peak ${bytes(peak)}${limit ? `, ${percent(peak / limit)} of the limit` : ""}` },
    timeChart({
      ...options,
      label: "Memory over time",
      unit: units.bytes,
      intervals: usageIntervals(usage),
      areas: areasOf(usage, split, "memory_bytes"),
      backdrop: usage.some((u) => u.container) ? { name: "Whole container", colour: "pale", values: used } : undefined,
      limits,
      marks: marks?.filter(({ profile }) => profile !== "cpu"),
    }),
  );
}
