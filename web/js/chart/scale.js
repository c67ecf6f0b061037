// Where values and times fall on an axis, and which of them get a label.

import { bytes, clock, cores, day, duration, number, percent } from "../format.js";
/** @import { Span } from "../range.js" */

/**
 * @typedef {object} Unit
 * @property {(value: number) => string} format
 * @property {number} least The smallest top of an axis, so that noise around zero looks small.
 * @property {(rough: number) => number} step Rounds up the distance between two ticks.
 */

/** @param {number} rough */
function decimalStep(rough) {
  const power = 10 ** Math.floor(Math.log10(rough));
  return power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
}

/** @param {number} rough */
function binaryStep(rough) {
  return 2 ** Math.ceil(Math.log2(rough));
}

const clockSteps = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200];

/** @param {number} rough In seconds. */
function clockStep(rough) {
  if (rough < 1) return decimalStep(rough);
  return clockSteps.find((step) => step >= rough) ?? 86_400 * decimalStep(Math.max(1, rough / 86_400));
}

/** @satisfies {Record<string, Unit>} */
export const units = {
  cores: { format: cores, least: 0.04, step: decimalStep },
  bytes: { format: bytes, least: 4 << 20, step: binaryStep },
  bytesPerSecond: { format: (value) => `${bytes(value)}/s`, least: 4096, step: binaryStep },
  count: { format: number, least: 2, step: (rough) => Math.max(1, decimalStep(rough)) },
  perSecond: { format: (value) => `${number(value)}/s`, least: 0.4, step: decimalStep },
  seconds: { format: duration, least: 0.04, step: clockStep },
  fraction: { format: percent, least: 0.04, step: decimalStep },
};

/**
 * Round values from zero to the first that is at least the highest.
 * @param {number} highest
 * @param {Unit} unit
 * @param {number} [most] The most steps to take.
 */
export function valueTicks(highest, unit, most = 5) {
  const top = Math.max(highest, unit.least);
  const step = unit.step(top / most);
  return Array.from({ length: Math.ceil(top / step - 1e-9) + 1 }, (_, i) => i * step);
}

/**
 * Round times of the local day within a span.
 * @param {Span} span
 */
export function timeTicks({ from, to }) {
  const step = 1000 * clockStep(Math.max(1, (to - from) / 6000));
  const offset = new Date(from).getTimezoneOffset() * 60_000;
  const ticks = [];
  for (let time = Math.ceil((from - offset) / step) * step + offset; time <= to; time += step) {
    const label = step < 60_000 ? clock(time) : clock(time).slice(0, 5);
    ticks.push({ time, label: label === "00:00" || step >= 86_400_000 ? day(time) : label });
  }
  return ticks;
}

/**
 * How far along a span a time is, from 0 to 1.
 * @param {Span} span
 * @param {number} time
 */
export function along({ from, to }, time) {
  return Math.min(1, Math.max(0, (time - from) / (to - from)));
}

/** @param {number} fraction */
export function cssPercent(fraction) {
  return `${(fraction * 100).toFixed(3)}%`;
}

/**
 * The style that lays an element over a part of a span.
 * @param {Span} span
 * @param {Span} part
 */
export function placed(span, part) {
  const left = along(span, part.from);
  return { left: cssPercent(left), width: cssPercent(Math.max(0, along(span, part.to) - left)) };
}
