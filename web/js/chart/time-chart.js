// A chart of values over time: stacked areas, lines over them, and a limit.

import { h } from "../dom.js";
import { clock, moment } from "../format.js";
import { paint, swatch } from "../parts/text.js";
import { markLegend, markLines, markRow } from "./marks.js";
import { plot, timeAxis } from "./plot.js";
import { along, cssPercent, placed, valueTicks } from "./scale.js";
import { bandPath, box, gapsIn, linePath } from "./shapes.js";
import { tooltipTable } from "./tooltip.js";
/** @import { Content } from "../dom.js" */
/** @import { Span } from "../range.js" */
/** @import { Mark } from "./marks.js" */
/** @import { Plot } from "./plot.js" */
/** @import { Unit } from "./scale.js" */

/** @typedef {{ name: string, colour: string, values: number[] }} Series One value an interval; NaN is unknown. */

/**
 * @typedef {object} ChartFields
 * @property {Unit} unit
 * @property {Span[]} intervals Oldest first.
 * @property {number} [lag] How far apart samples are, if more than a second.
 * @property {Span[]} [unrecorded] Further gaps, across which a sample would seem to hold.
 * @property {Series[]} [areas] Stacked, from the bottom.
 * @property {Series} [backdrop] A pale area behind the stack, for a figure that the stack is a part of.
 * @property {Series[]} [lines]
 * @property {number[]} [limits] The limit in each interval; NaN for none.
 * @property {Mark[]} [marks]
 * @property {number} [selected] A moment to point out.
 * @property {boolean} [short]
 */
/** @typedef {Omit<Plot, "describe"> & ChartFields} Chart */

/** A limit more than this many times the highest value is left off, since it would flatten the chart. */
const farthestLimit = 6;

/** @param {Chart} chart */
export function timeChart(chart) {
  const {
    span,
    unit,
    intervals,
    areas = [],
    lines = [],
    limits = [],
    unrecorded = [],
    backdrop,
    selected,
    short,
  } = chart;
  const marks = chart.marks?.filter(({ time }) => time >= span.from && time <= span.to + 1000);
  const levels = stack(intervals, areas);
  const highest = largest([
    ...levels[areas.length],
    ...(backdrop?.values ?? []),
    ...lines.flatMap((line) => line.values),
  ]);
  const limit = limits.findLast((value) => value > 0) ?? 0;
  const limitShown = limit > 0 && limit <= highest * farthestLimit;
  const reach = Math.max(highest, limitShown ? largest(limits) : 0);
  const ticks = valueTicks(reach, unit, short ? 3 : 5);
  const top = ticks[ticks.length - 1];
  const gaps = gapsIn(
    span,
    intervals.filter((_, i) => isKnown(chart, i)),
    chart.lag,
  );
  // One area needs no strong colour to set it apart, so it is a tint below a line.
  const alone = areas.length === 1 && !backdrop;

  /** @param {number} value */
  const at = (value) => ({ bottom: cssPercent(value / top) });
  const drawing = h(
    "svg.layer",
    { viewBox: `0 0 ${box} ${box}`, preserveAspectRatio: "none", "aria-hidden": "true" },
    backdrop &&
      h("path.area", { d: bandPath(span, top, intervals, levels[0], backdrop.values), style: paint(backdrop.colour) }),
    areas.map(({ colour }, i) =>
      h("path.area", {
        class: alone && "alone",
        d: bandPath(span, top, intervals, levels[i], levels[i + 1]),
        style: paint(colour),
      }),
    ),
    [...(alone ? areas : []), ...lines].map(({ colour, values }) =>
      h("path.line", { d: linePath(span, top, intervals, values), style: paint(colour) }),
    ),
    limitShown && h("path.line.limit", { d: linePath(span, top, intervals, limits) }),
  );

  return h(
    "figure.chart",
    { class: short && "short" },
    marks && markRow(span, marks),
    h(
      "div.value-axis",
      { "aria-hidden": "true" },
      ticks.map((tick) => h("span", { style: at(tick) }, tick ? unit.format(tick) : "0")),
    ),
    plot(
      { ...chart, describe: (time) => valuesAt(chart, time) },
      ticks.map((tick) => h("div.value-line", { style: at(tick) })),
      gaps.map((gap) => h("div.gap", { style: placed(span, gap) })),
      drawing,
      unrecorded.map((gap) => h("div.gap", { style: placed(span, gap) })),
      markLines(span, marks ?? []),
      selected !== undefined && h("div.mark-line.selected", { style: { left: cssPercent(along(span, selected)) } }),
    ),
    timeAxis(span),
    h(
      "ul.legend",
      {},
      areas.map(({ name, colour }) => h("li", {}, swatch(colour), name)),
      backdrop && h("li", {}, swatch(backdrop.colour), backdrop.name),
      lines.map(({ name, colour }) => h("li", {}, swatch(colour, "line"), name)),
      limit > 0 &&
        h(
          "li",
          {},
          limitShown && swatch("critical", "dashed"),
          `Limit ${unit.format(limit)}`,
          !limitShown && ", far above",
        ),
      (gaps.length + unrecorded.length > 0 || marks?.some(({ unseen }) => unseen)) &&
        h("li", {}, h("span.swatch.gap"), "Not recorded"),
      markLegend(marks ?? []),
    ),
  );
}

/**
 * The lower edge of each area, and then the upper edge of the last.
 * @param {Span[]} intervals
 * @param {Series[]} areas
 */
function stack(intervals, areas) {
  const levels = [intervals.map((_, i) => (isKnown({ areas }, i) ? 0 : NaN))];
  areas.forEach(({ values }, i) => levels.push(levels[i].map((level, j) => level + (values[j] || 0))));
  return levels;
}

/**
 * Whether anything was measured in an interval. A chart without series is one of zeros.
 * @param {Pick<Chart, "areas" | "lines">} chart
 * @param {number} i
 */
function isKnown({ areas = [], lines = [] }, i) {
  const series = [...areas, ...lines];
  return !series.length || series.some(({ values }) => !Number.isNaN(values[i]));
}

/** @param {number[]} values */
export function largest(values) {
  return values.reduce((most, value) => (value > most ? value : most), 0);
}

/**
 * @param {Chart} chart
 * @param {number} time
 */
function valuesAt({ unit, intervals, areas = [], lines = [], limits = [], unrecorded = [], backdrop }, time) {
  const i = intervals.findIndex(({ to }) => to >= time);
  const inGap = unrecorded.some(({ from, to }) => from < time && time < to);
  if (i < 0 || inGap || intervals[i].from - time > 1000 || !isKnown({ areas, lines }, i))
    return tooltipTable(moment(time), [["Not recorded", ""]]);

  const { from, to } = intervals[i];
  /** @type {[Content, Content][]} */
  const rows = areas
    .toReversed()
    .map(({ name, colour, values }) => [[swatch(colour), name], unit.format(values[i] || 0)]);
  if (areas.length > 1) {
    const total = areas.reduce((sum, { values }) => sum + (values[i] || 0), 0);
    rows.push([h("strong", {}, "Total"), h("strong", {}, unit.format(total))]);
  }
  if (backdrop) rows.push([[swatch(backdrop.colour), backdrop.name], unit.format(backdrop.values[i])]);
  for (const { name, colour, values } of lines) {
    if (!Number.isNaN(values[i])) rows.push([[swatch(colour, "line"), name], unit.format(values[i])]);
  }
  if (limits[i] > 0) rows.push([[swatch("critical", "dashed"), "Limit"], unit.format(limits[i])]);
  return tooltipTable(to - from > 1500 ? `${moment(from)} – ${clock(to)}` : moment(to), rows);
}
