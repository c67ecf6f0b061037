// A table whose rows each have a bar on one axis, in seconds since a reconcile's start.

import { h } from "../dom.js";
import { duration, elapsed } from "../format.js";
import { paint } from "../parts/text.js";
import { cssPercent, placed, units, valueTicks } from "./scale.js";
/** @import { Column } from "../parts/table.js" */
/** @import { Span } from "../range.js" */
/** @import { Run } from "../types.js" */

/**
 * The column of bars.
 * @template {Run} T
 * @param {Span} span
 * @param {(run: T) => { colour: string, failed?: boolean }} look
 * @returns {Column<T>}
 */
export function waterfallColumn(span, look) {
  const seconds = (span.to - span.from) / 1000;
  const ticks = valueTicks(seconds, units.seconds).filter((tick) => tick < seconds * 0.92);
  /** @param {number} tick */
  const at = (tick) => ({ left: cssPercent(tick / seconds) });
  return {
    title: h(
      "div.waterfall-axis",
      {},
      ticks.map((tick) => h("span", { style: at(tick) }, tick ? duration(tick) : "0")),
    ),
    type: "waterfall",
    cell(run) {
      const { colour, failed } = look(run);
      const from = Date.parse(run.start);
      const lasted = elapsed(run, span.to);
      return h(
        "div.layer",
        {},
        ticks.map((tick) => h("div.time-line", { style: at(tick) })),
        h("div.bar", {
          class: failed && "error",
          style: { ...placed(span, { from, to: from + lasted * 1000 }), ...paint(colour) },
          title: `${duration(lasted)}, from ${duration((from - span.from) / 1000)} after the start`,
        }),
      );
    },
  };
}
