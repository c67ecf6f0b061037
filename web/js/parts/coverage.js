// Which parts of the range were recorded.

import { gapsIn } from "../chart/shapes.js";
import { parseTime } from "../range.js";
/** @import { Range } from "../range.js" */
/** @import { Coverage, Status } from "../types.js" */

/**
 * @param {Range} range
 * @param {Coverage} [coverage]
 */
export function gapsOf(range, coverage) {
  const recorded = coverage?.items.map(({ from, to }) => ({ from: parseTime(from) ?? 0, to: parseTime(to) ?? 0 }));
  return recorded ? gapsIn(range, recorded) : [];
}

/**
 * Whether enough of the range is missing to matter. A preset asks only for as much as there is of the recording.
 * @param {Range} range
 * @param {Coverage} coverage
 * @param {Status} status
 */
export function isPartial(range, coverage, status) {
  const from = range.preset ? Math.max(range.from, parseTime(status.recorded.from) ?? 0) : range.from;
  const seconds = (range.to - from) / 1000;
  return seconds - coverage.recorded_seconds > Math.max(10, seconds / 20);
}
