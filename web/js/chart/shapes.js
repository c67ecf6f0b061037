// The outlines of a chart, in a box of 1000 by 1000 that is stretched to fit. Each value is drawn flat across its
// interval: a slope between two samples would show values that were never measured.

import { along } from "./scale.js";
/** @import { Span } from "../range.js" */

export const box = 1000;

/** Samples come once a second, and are recorded within two. */
const jitter = 3500;

/**
 * Whether so much time lies between two intervals that samples are missing.
 * @param {Span} before
 * @param {Span} after
 */
function apart(before, after) {
  return after.from - before.to > jitter;
}

/**
 * The stretches of a span for which there are no samples.
 * @param {Span} span
 * @param {Span[]} intervals Oldest first.
 * @param {number} [lag] How long before the end of the span the last sample may be, with none missing.
 * @returns {Span[]}
 */
export function gapsIn(span, intervals, lag = jitter) {
  const [first, last] = [intervals[0], intervals.at(-1)];
  if (!last) return [{ from: span.from, to: span.to }];
  return [
    ...(first.from - span.from > lag ? [{ from: span.from, to: first.from }] : []),
    ...intervals.flatMap((interval, i) =>
      i > 0 && apart(intervals[i - 1], interval) ? [{ from: intervals[i - 1].to, to: interval.from }] : [],
    ),
    ...(span.to - last.to > lag ? [{ from: last.to, to: span.to }] : []),
  ];
}

/**
 * The corners of a stepped line, in runs that break at each gap and each unknown value.
 * @param {Span} span
 * @param {number} top The value at the top of the box.
 * @param {Span[]} intervals
 * @param {number[]} values NaN where unknown.
 */
function runs(span, top, intervals, values) {
  /** @type {string[][]} */
  const result = [];
  intervals.forEach((interval, i) => {
    if (Number.isNaN(values[i])) return;
    const joined = i > 0 && !Number.isNaN(values[i - 1]) && !apart(intervals[i - 1], interval);
    if (!joined) result.push([]);
    const y = (box * (1 - values[i] / top)).toFixed(1);
    const ends = [joined ? intervals[i - 1].to : interval.from, interval.to];
    result.at(-1)?.push(...ends.map((time) => `${(box * along(span, time)).toFixed(1)},${y}`));
  });
  return result;
}

/**
 * @param {Span} span
 * @param {number} top
 * @param {Span[]} intervals
 * @param {number[]} values
 */
export function linePath(span, top, intervals, values) {
  return runs(span, top, intervals, values)
    .map((corners) => `M${corners.join(" ")}`)
    .join("");
}

/**
 * The band between two lines. It breaks where the upper one is unknown.
 * @param {Span} span
 * @param {number} top
 * @param {Span[]} intervals
 * @param {number[]} lower
 * @param {number[]} upper
 */
export function bandPath(span, top, intervals, lower, upper) {
  const floors = runs(
    span,
    top,
    intervals,
    lower.map((value, i) => (Number.isNaN(upper[i]) ? NaN : value || 0)),
  );
  return runs(span, top, intervals, upper)
    .map((corners, i) => `M${[...corners, ...floors[i].reverse()].join(" ")}Z`)
    .join("");
}
