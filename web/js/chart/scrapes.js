// Turns scrapes of the operator's own metrics into series.

import { largest } from "./time-chart.js";
import { partColours } from "./usage-series.js";
/** @import { Controller, Scrape } from "../types.js" */
/** @import { Series } from "./time-chart.js" */

/** @typedef {Exclude<keyof Controller, "name" | "no_results" | "no_queue">} Figure */

const colours = ["blue", ...partColours];

/**
 * Each scrape stands for the time since the one before, unless that is so long that scrapes were missed.
 * @param {Scrape[]} scrapes
 */
export function scrapeIntervals(scrapes) {
  const times = scrapes.map((scrape) => Date.parse(scrape.time));
  const steps = times.slice(1).map((time, i) => time - times[i]);
  const usual = steps.toSorted((a, b) => a - b)[steps.length >> 1] ?? 5000;
  const longest = Math.max(3 * usual, 35_000);
  return times.map((to, i) => ({ from: i > 0 && steps[i - 1] <= longest ? times[i - 1] : to - usual, to }));
}

/**
 * What a counter gained between each reading and the one before. One that fell began again from zero.
 * @param {number[]} readings
 */
export function increases(readings) {
  return readings.map((value, i) => {
    if (i === 0) return NaN;
    return value < readings[i - 1] ? value : value - readings[i - 1];
  });
}

/**
 * A counter's gain per second.
 * @param {Scrape[]} scrapes
 * @param {number[]} readings
 */
export function rates(scrapes, readings) {
  const seconds = increases(scrapes.map((scrape) => Date.parse(scrape.time) / 1000));
  return increases(readings).map((gain, i) => gain / (seconds[i] || NaN));
}

/** @param {Scrape[]} scrapes */
export function controllerNames(scrapes) {
  return [...new Set(scrapes.flatMap((scrape) => scrape.controllers?.map(({ name }) => name) ?? []))].sort();
}

/**
 * @param {Scrape[]} scrapes
 * @param {string} name
 * @param {Figure} field
 */
export function controllerReadings(scrapes, name, field) {
  return scrapes.map((scrape) => scrape.controllers?.find((controller) => controller.name === name)?.[field] ?? 0);
}

/**
 * @param {Scrape[]} scrapes
 * @param {(name: string) => number[]} valuesOf
 */
export function byController(scrapes, valuesOf) {
  return largestSeries(controllerNames(scrapes).map((name) => ({ name, values: valuesOf(name) })));
}

/**
 * Gives each a colour. Where there are more than colours, the smallest are added up.
 * @param {Omit<Series, "colour">[]} all
 * @returns {Series[]}
 */
export function largestSeries(all) {
  const rest = all.toSorted((a, b) => largest(b.values) - largest(a.values)).slice(colours.length);
  const series = all.filter((each) => !rest.includes(each)).map((each, i) => ({ ...each, colour: colours[i] }));
  if (!rest.length) return series;
  const values = rest[0].values.map((_, i) => rest.reduce((sum, each) => sum + each.values[i], 0));
  return [...series, { name: `${rest.length} more`, colour: "grey", values }];
}
