// The charts of CPU and memory.

import { units } from "./scale.js";
import { timeChart } from "./time-chart.js";
import { layersOf, usageIntervals } from "./usage-series.js";
/** @import { Cost, Pod, Usage } from "../types.js" */
/** @import { Chart } from "./time-chart.js" */
/** @import { Split } from "./usage-series.js" */

/** @typedef {Omit<Chart, "label" | "unit" | "intervals"> & { split?: Split, pod?: Pod }} Options The pod gives the limits where the cgroup is unread. */

/** How many intervals to ask for: about one for every two or three pixels. */
export const chartPoints = 200;

/** @param {Record<string, number>} byAccount */
function allAccounts(byAccount) {
  return Object.values(byAccount).reduce((sum, value) => sum + value);
}

/**
 * Leaves out the samples in which no process was visible, since their zeros were not measured.
 * @param {Usage[]} usage
 */
export function observed(usage) {
  return usage.filter((u) => u.container || allAccounts(u.memory_bytes) + allAccounts(u.cpu_seconds) > 0);
}

/**
 * @param {Usage[]} usage
 * @param {Split} split
 * @param {keyof Cost} measure
 * @param {(usage: Usage) => number} scale
 */
function areasOf(usage, split, measure, scale) {
  return layersOf(usage, split).map(({ name, colour, read }) => ({
    name,
    colour,
    values: usage.map((u) => read(u, measure) * scale(u)),
  }));
}

/** @param {{ values: number[] }} series */
function inUse({ values }) {
  return values.some((value) => value > 0);
}

/**
 * @param {Usage[]} usage
 * @param {Options} options
 */
export function cpuChart(usage, { split = "account", marks, pod, ...options }) {
  // The areas are means, which flatten a spike once an interval is longer than it.
  const merged = usage.some((u) => u.interval_seconds > 1.9);
  return timeChart({
    ...options,
    label: "CPU over time",
    unit: units.cores,
    intervals: usageIntervals(usage),
    areas: areasOf(usage, split, "cpu_seconds", (u) => 1 / (u.interval_seconds || 1)).filter(inUse),
    backdrop: merged
      ? { name: "Busiest second", colour: "pale", values: usage.map((u) => u.peak_cpu_cores) }
      : undefined,
    limits: usage.map((u) => (u.container ?? pod)?.cpu_limit_cores || NaN),
    marks: marks?.filter(({ profile }) => !profile || profile === "cpu"),
  });
}

/**
 * The layers of memory add up to the one figure that counts against the limit: the container's, where it is known.
 * A process's own figure includes its program's files, so the processes are scaled down where they add up to more.
 * @param {Usage[]} usage
 * @param {Split} split
 */
export function memoryAreas(usage, split) {
  /** @param {Usage} u */
  const excess = (u) => (u.container ? u.container.memory_bytes - allAccounts(u.memory_bytes) : 0);
  /** @param {Usage} u */
  const scale = (u) => (excess(u) < 0 ? 1 + excess(u) / allAccounts(u.memory_bytes) : 1);
  const rest = { name: "Rest of the container", colour: "pale", values: usage.map((u) => Math.max(0, excess(u))) };
  return [...areasOf(usage, split, "memory_bytes", scale), rest].filter(inUse);
}

/**
 * @param {Usage[]} samples
 * @param {Options} options
 */
export function memoryChart(samples, { split = "account", marks, pod, ...options }) {
  // Around an exit the cgroup cannot be read, and the processes' sum would be another measure on the same axis.
  const usage = samples.some((u) => u.container) ? samples.filter((u) => u.container) : samples;
  return timeChart({
    ...options,
    label: "Memory over time",
    unit: units.bytes,
    intervals: usageIntervals(usage),
    areas: memoryAreas(usage, split),
    limits: usage.map((u) => (u.container ?? pod)?.memory_limit_bytes || NaN),
    marks: marks?.filter(({ profile }) => profile !== "cpu"),
  });
}
