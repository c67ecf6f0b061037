// What happened at one moment, marked above a chart: incidents, restarts, captures and lost log lines.

import { h } from "../dom.js";
import { moment, words } from "../format.js";
import { captureHref, profiles } from "../parts/captures.js";
import { incidentHref } from "../parts/findings.js";
import { describeSignal } from "../parts/signals.js";
import { hrefTo } from "../route.js";
import { along, cssPercent } from "./scale.js";
/** @import { Span } from "../range.js" */
/** @import { Capture, Incident, List, Signal } from "../types.js" */
/** @import { Context } from "../views/index.js" */

const markNames = { capture: "Capture", "log-gap": "Gap in the log", start: "Operator started", incident: "Incident" };

/** @typedef {{ type: keyof typeof markNames, time: number, label: string, href: string, profile?: string }} Mark */

/** @type {Record<string, Mark["type"] | undefined>} */
const markOfSignal = { "operator-started": "start", "log-gap": "log-gap" };

/**
 * @param {{ captures?: Capture[], signals?: Signal[], incidents?: Incident[] }} records
 * @returns {Mark[]} The weightiest last, so that they are drawn on top.
 */
export function marksOf({ captures = [], signals = [], incidents = [] }) {
  /** @type {Mark[]} */
  const marks = [];
  for (const capture of captures) {
    const { profile, trigger, time } = capture;
    const label = `${profiles[profile].name} profile (${words(trigger)})`;
    marks.push({ type: "capture", time: Date.parse(time), label, href: captureHref(capture), profile });
  }
  for (const signal of signals) {
    const type = markOfSignal[signal.type];
    if (type)
      marks.push({ type, time: Date.parse(signal.time), label: describeSignal(signal), href: hrefTo("signals") });
  }
  for (const incident of incidents) {
    marks.push({
      type: "incident",
      time: Date.parse(incident.time),
      label: incident.summary,
      href: incidentHref(incident),
    });
  }
  return marks;
}

/**
 * The marks of the current range.
 * @param {Context} context
 */
export async function loadMarks({ get, range }) {
  /** @type {[List<Capture>, List<Signal>, List<Signal>, List<Incident>]} */
  const [captures, starts, gaps, incidents] = await Promise.all([
    get("captures", { ...range.query, limit: 60 }),
    get("signals", { ...range.query, type: "operator-started", limit: 100 }),
    get("signals", { ...range.query, type: "log-gap", limit: 50 }),
    get("incidents", { ...range.query, limit: 50 }),
  ]);
  return marksOf({ captures: captures.items, signals: [...gaps.items, ...starts.items], incidents: incidents.items });
}

/**
 * @param {Span} span
 * @param {Mark[]} marks
 */
export function markRow(span, marks) {
  const links = marks.map(({ type, time, label, href }) => {
    const title = `${moment(time)}: ${label}`;
    // Each is also in a list of its own, where the keyboard gets to it sooner.
    return h("a.mark", {
      class: type,
      href,
      title,
      "aria-label": title,
      tabindex: -1,
      style: { left: cssPercent(along(span, time)) },
    });
  });
  return h("div.marks", {}, links);
}

/**
 * The lines that carry a death or a start down through the plot.
 * @param {Span} span
 * @param {Mark[]} marks
 */
export function markLines(span, marks) {
  return marks
    .filter(({ type }) => type === "incident" || type === "start")
    .map(({ type, time }) => h("div.mark-line", { class: type, style: { left: cssPercent(along(span, time)) } }));
}

/** @param {Mark[]} marks */
export function markLegend(marks) {
  const types = new Set(marks.map((mark) => mark.type));
  return [...types].map((type) => h("li", {}, h("span.mark", { class: type }), markNames[type]));
}
