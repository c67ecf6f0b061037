// The top of the overview: what the operator is, and its use against its limits.

import { cssPercent } from "../chart/scale.js";
import { h } from "../dom.js";
import { bytes, capitalize, cores, duration, percent, plural } from "../format.js";
import { isPast, parseTime } from "../range.js";
import { hrefTo } from "../route.js";
import { cpuDetails, memoryFigures } from "./usage.js";
/** @import { Content } from "../dom.js" */
/** @import { Vitals } from "../types.js" */
/** @import { Context } from "../views/index.js" */

/** From this part of its limit, use is drawn as a warning. */
const nearLimit = 0.8;

/**
 * @param {Context} context
 * @param {Vitals} vitals
 */
export function tiles(context, vitals) {
  return h(
    "div.tiles",
    {},
    operatorTile(context),
    usageTile("cpu", "CPU, mean", cores, cpuDetails(vitals), {
      used: vitals.cpu_cores,
      peak: vitals.peak_cpu_cores,
      limit: vitals.cpu_limit_cores,
    }),
    usageTile("memory", "Memory, latest", bytes, memoryFigures(vitals), {
      used: vitals.memory_bytes,
      peak: vitals.peak_memory_bytes,
      limit: vitals.memory_limit_bytes,
    }),
  );
}

/**
 * @param {string} view
 * @param {string} label
 * @param {Content[]} body
 */
function tile(view, label, ...body) {
  return h("a.card.tile", { href: hrefTo(view), "data-tile": view }, h("span.muted.small", {}, label), body);
}

/** @param {Context} context */
function operatorTile({ status, range, now }) {
  const { operator, pod, recognized_as = "" } = status;
  // As in "trust-manager v0.25.0, by its Go module", or "an operator built on controller-runtime, by its metrics".
  const [what, how] = recognized_as.split(/, (?=by its )/);
  const described = what.startsWith("an ");
  const started = parseTime(operator?.started);
  const history = !isPast(range, status) && [
    started && !operator?.condition && `Up for ${duration(Math.max(0, Math.round((now - started) / 1000)))}`,
    pod?.name && plural(pod.restarts, "restart"),
  ];
  return tile(
    "status",
    "Operator",
    h("span.tile-figure.clip", {}, (!described && what) || operator?.tool || "Not found yet"),
    h("span.muted.small", {}, described ? capitalize(recognized_as) : how && `Recognised ${how}`),
    history && h("span.muted.small", {}, history.filter(Boolean).join(" · ")),
  );
}

/**
 * @param {string} view
 * @param {string} label
 * @param {(value: number) => string} format
 * @param {string[]} details
 * @param {Record<"used" | "peak" | "limit", number | null>} figures
 */
function usageTile(view, label, format, details, { used, peak, limit }) {
  const note = h("span.muted.small", {}, capitalize(details.join(" · ")));
  if (used === null) return tile(view, label, h("span.tile-figure.faint", {}, "No data"), note);
  const figure = h("span.tile-figure", {}, format(used));
  if (!limit) {
    return tile(
      view,
      label,
      h("span", {}, figure, " ", h("span.muted.limit", {}, limit === 0 ? "no limit" : "no limit known")),
      note,
    );
  }
  /** @param {number} value */
  const width = (value) => ({ width: cssPercent(Math.min(1, value / limit)) });
  return tile(
    view,
    label,
    h("span", {}, figure, " ", h("span.muted.limit", {}, `${percent(used / limit)} of ${format(limit)}`)),
    h(
      "span.gauge",
      { class: used >= nearLimit * limit ? "critical" : "info", "aria-hidden": "true" },
      h("span.peak", { style: width(peak ?? 0) }),
      h("span", { style: width(used) }),
    ),
    note,
  );
}
