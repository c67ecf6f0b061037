// The cards of CPU and memory. Their figures are the API's vitals, which reports print too.

import { loadMarks } from "../chart/marks.js";
import { chartPoints, cpuChart, memoryChart, observed } from "../chart/usage-charts.js";
import { h } from "../dom.js";
import { bytes, cores, percent } from "../format.js";
import { iso } from "../range.js";
import { hrefTo } from "../route.js";
import { setting } from "./controls.js";
import { noSamples, recordingHas } from "./empty.js";
import { card } from "./text.js";
/** @import { Mark } from "../chart/marks.js" */
/** @import { Options } from "../chart/usage-charts.js" */
/** @import { Content } from "../dom.js" */
/** @import { List, Usage, Vitals } from "../types.js" */
/** @import { Context } from "../views/index.js" */

/**
 * Loads the range's usage, and gives its vitals and the functions that draw it.
 * @param {Context} context
 * @param {Partial<Options>} [overrides]
 */
export async function loadUsage(context, overrides) {
  const { get, params, range, status } = context;
  /** @type {[List<Usage>, Vitals, Mark[]]} */
  const [list, vitals, marks] = await Promise.all([
    get("usage", { ...range.query, points: chartPoints }),
    get("vitals", range.query),
    loadMarks(context),
  ]);
  const usage = observed(list.items.toReversed());
  const split = setting(params, "by", "Split by", { account: "Owner", kind: "Kind", tool: "Tool" });
  /** @type {Options} */
  const options = {
    span: range,
    split: split.value,
    pod: status.pod,
    marks,
    momentHref: (time) => hrefTo("processes", { at: iso(time) }),
    ...overrides,
  };
  /**
   * @param {string} title
   * @param {string[]} figures
   * @param {typeof cpuChart} chart
   */
  const cardOf =
    (title, figures, chart) =>
    (/** @type {Content} */ actions = null) =>
      card({ title, note: figures.join(" · "), actions }, usage.length ? chart(usage, options) : noSamples(context));
  // Only child processes have a kind or a tool.
  const splits = params.by || recordingHas(status, "tasks") || usage.some((u) => u.tools?.length);
  return {
    vitals,
    splitControl: splits && [h("span.muted", {}, "Split by"), split.control],
    cpuCard: cardOf("CPU", cpuFigures(vitals), cpuChart),
    memoryCard: cardOf("Memory", memoryFigures(vitals), memoryChart),
  };
}

/** @param {Vitals} vitals */
function cpuFigures(vitals) {
  return vitals.cpu_cores === null ? [] : [`mean ${cores(vitals.cpu_cores)}`, ...cpuDetails(vitals)];
}

/**
 * What there is to say of CPU besides its mean.
 * @param {Vitals} vitals
 */
export function cpuDetails({ peak_cpu_cores: peak, throttled_fraction: throttled, cpu_waiting_fraction: waiting }) {
  return [
    peak ? `peak ${cores(peak)}` : "",
    throttled ? `throttled in ${percent(throttled)} of periods` : "",
    waiting ? `waited for CPU ${percent(waiting)} of the time` : "",
  ].filter(Boolean);
}

/** @param {Vitals} vitals */
export function memoryFigures({
  peak_memory_bytes: peak,
  memory_limit_bytes: limit,
  memory_waiting_fraction: waiting,
}) {
  return [
    peak ? `peak ${bytes(peak)}${limit ? `, ${percent(peak / limit)} of the limit` : ""}` : "",
    waiting ? `waited for memory ${percent(waiting)} of the time` : "",
  ].filter(Boolean);
}
