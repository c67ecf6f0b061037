// Turns what the operator's own metrics show into series.

import { largest } from "./time-chart.js";
import { partColours } from "./usage-series.js";
/** @import { ControllerLoad, OperatorLoad } from "../types.js" */
/** @import { Series } from "./time-chart.js" */

/** The operator's metrics are scraped at least this often. */
export const scrapeLag = 35_000;

const colours = ["blue", ...partColours];

/**
 * One figure of each interval. It is unknown where the metrics could not be scraped.
 * @param {OperatorLoad[]} load
 * @param {(interval: OperatorLoad) => number} read
 */
export function levels(load, read) {
  return load.map((interval) => (interval.count_only ? NaN : read(interval)));
}

/**
 * The same for a count, per second.
 * @param {OperatorLoad[]} load
 * @param {(interval: OperatorLoad) => number} read
 */
export function rates(load, read) {
  return levels(load, (interval) => read(interval) / (interval.interval_seconds || NaN));
}

/**
 * A series for each controller, which has the same colour whatever the figure.
 * @param {OperatorLoad[]} load
 * @param {Exclude<keyof ControllerLoad, "name">} figure
 * @param {typeof levels} [valuesOf]
 * @returns {Series[]}
 */
export function byController(load, figure, valuesOf = levels) {
  const names = [...new Set(load.flatMap(({ controllers }) => controllers?.map(({ name }) => name) ?? []))];
  // The API names the few busiest, and adds up the rest as "other".
  names.sort((a, b) => Number(a === "other") - Number(b === "other") || a.localeCompare(b));
  return names.map((name, i) => ({
    name,
    colour: name === "other" ? "grey" : colours[i % colours.length],
    values: valuesOf(load, ({ controllers }) => controllers?.find((each) => each.name === name)?.[figure] ?? 0),
  }));
}

/**
 * Gives each a colour, the largest first. Where there are more than colours, the smallest are added up.
 * @param {Omit<Series, "colour">[]} all
 * @returns {Series[]}
 */
export function largestSeries(all) {
  const ranked = all.toSorted((a, b) => largest(b.values) - largest(a.values));
  const series = ranked.slice(0, colours.length).map((each, i) => ({ ...each, colour: colours[i] }));
  const rest = ranked.slice(colours.length);
  if (!rest.length) return series;
  const values = rest[0].values.map((_, i) => rest.reduce((sum, each) => sum + each.values[i], 0));
  return [...series, { name: `${rest.length} more`, colour: "grey", values }];
}
