import { laneChart } from "../chart/lanes.js";
import { h } from "../dom.js";
import { number } from "../format.js";
import { setting } from "./controls.js";
import { gapsOf } from "./coverage.js";
import { card } from "./text.js";
/** @import { Content } from "../dom.js" */
/** @import { List, ListedReconcile } from "../types.js" */

/** More bars than this would be indistinguishable, and cost the sidecar much at each update. */
export const mostBars = 600;

/**
 * The lanes of the newest reconciles, with their controls. It says so where older ones are left out.
 * @param {import("../views/index.js").Context} context
 * @param {string} title
 * @param {List<ListedReconcile>} list
 * @param {Content} [filters]
 */
export function laneCard({ params, range, now, coverage }, title, { items, next }, filters) {
  const colour = setting(params, "colour", "Colour by", { result: "Result", cost: "CPU time" });
  const omitted = next ? { from: range.from, to: Date.parse(items[items.length - 1].start) } : undefined;
  const note = omitted
    ? `the newest ${number(items.length)}; drag over the earlier part to load it`
    : `${number(items.length)} in this range`;
  return card(
    { title, note, actions: [filters, h("span.muted", {}, "Colour by"), colour.control] },
    laneChart(items, { span: range, now, colourBy: colour.value, omitted, gaps: gapsOf(range, coverage) }),
  );
}
