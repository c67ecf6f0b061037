// Reconciles as bars on the time axis: a band for each kind, with as many lanes as ran at once.

import { h } from "../dom.js";
import { bytes, duration, elapsed, failure, kindNamer, moment, objectName } from "../format.js";
import { groupBy } from "../group.js";
import { reconcileHref, results } from "../parts/reconciles.js";
import { paint, swatch } from "../parts/text.js";
import { plot, timeAxis } from "./plot.js";
import { placed } from "./scale.js";
import { largest } from "./time-chart.js";
import { tooltipTable } from "./tooltip.js";
/** @import { Span } from "../range.js" */
/** @import { ListedReconcile } from "../types.js" */

const costColours = ["heat-1", "heat-2", "heat-3", "heat-4", "heat-5"];

/** Lanes are this high, in pixels, until a band would be higher than the second figure. */
const laneHeight = 18;
const highestBand = 216;

/** The kinds past this many share one band. */
const mostBands = 12;

/**
 * Gives each span the first lane that is free at its start.
 * @template {Span} T
 * @param {T[]} spans
 */
export function packLanes(spans) {
  /** @type {number[]} */
  const freeAt = [];
  const bars = spans
    .toSorted((a, b) => a.from - b.from)
    .map((span) => {
      const free = freeAt.findIndex((time) => time <= span.from);
      const lane = free < 0 ? freeAt.length : free;
      freeAt[lane] = span.to;
      return { ...span, lane };
    });
  return { bars, lanes: freeAt.length };
}

/**
 * @param {ListedReconcile[]} reconciles
 * @param {{ span: Span, now: number, colourBy: "result" | "cost", omitted?: Span, gaps: Span[] }} options
 */
export function laneChart(reconciles, { span, now, colourBy, omitted, gaps }) {
  const costliest = largest(reconciles.map((r) => r.cpu_seconds));
  /** @param {ListedReconcile} r */
  const colourOf = (r) =>
    colourBy === "result"
      ? results[r.result].colour
      : costColours[Math.max(0, Math.ceil((r.cpu_seconds / (costliest || 1)) * costColours.length) - 1)];

  const bands = bandsOf(reconciles).map(([kind, members]) => {
    const { bars, lanes } = packLanes(
      members.map((r) => ({ r, from: Date.parse(r.start), to: r.end ? Date.parse(r.end) : now })),
    );
    const pitch = Math.max(3, Math.min(laneHeight, Math.floor(highestBand / lanes)));
    const links = bars.map((bar) =>
      h("a.bar", {
        href: reconcileHref(bar.r.id),
        class: colourBy === "result" && bar.r.result,
        style: {
          ...placed(span, bar),
          ...paint(colourOf(bar.r)),
          top: `${bar.lane * pitch}px`,
          height: `${Math.round(pitch * 0.8)}px`,
        },
        draggable: "false",
        // The table below lists the same reconciles for the keyboard.
        tabindex: -1,
        "aria-label": objectName(bar.r),
        "data-id": bar.r.id,
      }),
    );
    return { kind, links, style: { height: `${Math.max(laneHeight, lanes * pitch)}px` } };
  });

  /** @type {import("./plot.js").Plot["describe"]} */
  const describe = (time, target) => {
    const reconcile = reconciles.find(({ id }) => id === target.getAttribute("data-id"));
    return reconcile ? reconcileTooltip(reconcile, now) : tooltipTable(moment(time), []);
  };

  return h(
    "figure.chart.lanes",
    {},
    h(
      "div.band-names",
      {},
      bands.map(({ kind, style }) => h("div.band", {}, h("div.clip", { style, title: kind }, kind))),
    ),
    plot(
      { label: "Reconciles over time", span, describe },
      gaps.map((gap) => h("div.gap", { style: placed(span, gap) })),
      omitted && h("div.gap.omitted", { style: placed(span, omitted) }),
      bands.map(({ links, style }) => h("div.band", {}, h("div", { style }, links))),
    ),
    timeAxis(span),
    h(
      "ul.legend",
      {},
      colourBy === "result" ? resultLegend() : costLegend(costliest),
      gaps.length > 0 && h("li", {}, h("span.swatch.gap"), "Not recorded"),
      omitted && h("li", {}, h("span.swatch.gap.omitted"), "Not loaded"),
    ),
  );
}

/**
 * A band for each of the kinds with the most reconciles, by name, and then one for the rest.
 * @param {ListedReconcile[]} reconciles
 * @returns {[name: string, members: ListedReconcile[]][]}
 */
export function bandsOf(reconciles) {
  const kinds = [...groupBy(reconciles, kindNamer(reconciles))].sort(([, a], [, b]) => b.length - a.length);
  const rest = kinds.length > mostBands ? kinds.splice(mostBands - 1) : [];
  kinds.sort(([a], [b]) => a.localeCompare(b));
  if (rest.length) kinds.push([`${rest.length} more kinds`, rest.flatMap(([, members]) => members)]);
  return kinds;
}

function resultLegend() {
  return Object.entries(results).map(([result, { label, colour }]) => h("li", {}, swatch(colour, result), label));
}

/** @param {number} costliest */
function costLegend(costliest) {
  if (!costliest) return h("li", {}, "None of these reconciles started a process, so their CPU time is unknown.");
  return costColours.map((colour, i) =>
    h("li", {}, swatch(colour), `up to ${duration((costliest * (i + 1)) / costColours.length)}`),
  );
}

/**
 * @param {ListedReconcile} reconcile
 * @param {number} now
 */
function reconcileTooltip(reconcile, now) {
  /** @type {[string, string][]} */
  const rows = [
    ["Started", moment(reconcile.start)],
    ["Duration", duration(elapsed(reconcile, now))],
    ["Result", results[reconcile.result].label],
  ];
  if (failure(reconcile)) rows.push(["Failure", failure(reconcile)]);
  if (reconcile.evidence !== "none") {
    rows.push(["CPU time", duration(reconcile.cpu_seconds)], ["Peak memory", bytes(reconcile.peak_memory_bytes)]);
  }
  return tooltipTable(objectName(reconcile), rows);
}
