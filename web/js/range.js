// The range is three params. `range` is a length that ends now, `to` pauses it at a moment, and `from` fixes its start.

/** @import { Status } from "./types.js" */
/** @import { Route } from "./route.js" */
/** @typedef {{ from: number, to: number }} Span In milliseconds since the epoch. */

/**
 * @typedef {object} RangeFields
 * @property {string} preset Empty where the start is fixed.
 * @property {boolean} live Whether the end moves with the clock.
 * @property {{ from?: string, to?: string }} query The range as the API takes it. An open end takes in the newest
 *   records, and an open start the incidents that have outlived the samples.
 * @property {{ from?: string, to?: string, clip: "true" }} totals The same for totals. They count only what is inside
 *   the range, and its end is fixed, so that a CSV that is fetched later has the same figures.
 */
/** @typedef {Span & RangeFields} Range */

const second = 1000;
const minute = 60 * second;
const hour = 60 * minute;

/** @type {Map<string, number>} */
export const presets = new Map([
  ["5m", 5 * minute],
  ["15m", 15 * minute],
  ["1h", hour],
  ["6h", 6 * hour],
  ["24h", 24 * hour],
  ["all", Infinity],
]);

/** The narrowest span worth drawing, with one sample a second. */
const narrowest = 2 * second;

/** The width of the axis while a recording is younger than that. */
const youngest = 30 * second;

/** @param {number} time */
export function iso(time) {
  return new Date(time).toISOString().replace(".000Z", "Z");
}

/**
 * Reads a time, or gives undefined for one that is missing, malformed, or Go's zero.
 * @param {string | undefined} text
 */
export function parseTime(text) {
  const time = Date.parse(text ?? "");
  return time > 0 ? time : undefined;
}

/**
 * The present by the profiler's clock, which need not be the browser's. In a saved recording it is the end.
 * @param {Status} status
 */
export function present(status) {
  const recorded = parseTime(status.recorded.to);
  const reported = parseTime(status.time);
  if (status.mode === "view") return recorded ?? reported ?? Date.now();
  return Math.max(recorded ?? 0, reported ?? 0) || Date.now();
}

/**
 * @param {Route["params"]} params
 * @param {Status} status
 * @param {boolean} [whole] Whether to show the whole recording until the user picks a range.
 * @returns {Range}
 */
export function resolveRange(params, status, whole = false) {
  const end = parseTime(params.to);
  const to = end ?? present(status);
  const asked = parseTime(params.from);
  const start = asked !== undefined && asked < to ? asked : undefined;

  const fallback = whole || status.mode === "view" ? "all" : "15m";
  const preset = params.range && presets.has(params.range) ? params.range : fallback;
  const oldest = Math.min(parseTime(status.recorded.from) ?? to, to - youngest);
  const from = start ?? Math.max(oldest, to - (presets.get(preset) ?? 0));

  const live = !end && status.mode !== "view";
  const query = { from: start || preset !== "all" ? iso(from) : undefined, to: end ? iso(end) : undefined };
  const lastSample = (parseTime(status.recorded.to) ?? 0) > from ? status.recorded.to : iso(to);
  const totals = /** @type {const} */ ({ ...query, to: live ? lastSample : query.to, clip: "true" });
  return { from, to, preset: start ? "" : preset, live, query, totals };
}

/**
 * The moment that a view of one moment shows: the param `at`, else the end of the range. Undefined is the latest.
 * @param {Route["params"]} params
 * @param {Range} range
 */
export function momentOf({ at = "" }, range) {
  const time = parseTime(at);
  if (!time) return range.query.to;
  // A link can name a sample to the microsecond, which a Date would round down to before it.
  return /^[\d-]{10}T[\d:]{8}\.\d+Z$/.test(at) ? at : iso(time);
}

/**
 * Whether the range ends before the recording does, so that the status describes a later time.
 * @param {Range} range
 * @param {Status} status
 */
export function isPast({ query, to }, status) {
  return query.to !== undefined && to < present(status) - second;
}

/**
 * The params that fix the range to a span, widened to whole seconds.
 * @param {Span} span
 */
export function spanParams({ from, to }) {
  const start = Math.floor(from / second) * second;
  return { from: iso(start), to: iso(Math.max(Math.ceil(to / second) * second, start + narrowest)) };
}

/**
 * Scales a span about its middle and shifts it by a part of its width, without passing the present.
 * @param {Span} span
 * @param {{ scale?: number, shift?: number }} change
 * @param {number} now
 * @returns {Span}
 */
export function moveSpan({ from, to }, { scale = 1, shift = 0 }, now) {
  const width = (to - from) * scale;
  const end = Math.min(now, (from + to) / 2 + width / 2 + shift * width);
  return { from: end - width, to: end };
}

/**
 * How long to wait between updates. The sidecar pays for each, so a long range, which hardly moves, and a slow answer
 * both mean a longer wait.
 * @param {Span} span
 * @param {number} took How long the last update took.
 */
export function pollDelay({ from, to }, took) {
  return Math.min(minute, Math.max(3 * second, (to - from) / 180, 10 * took));
}
