// What happened at one moment, marked above a chart: incidents, restarts, captures, lost log lines and stalls.

import { h } from "../dom.js";
import { moment, words } from "../format.js";
import { captureHref, profiles } from "../parts/captures.js";
import { incidentHref } from "../parts/incidents.js";
import { describeSignal } from "../parts/signals.js";
import { hrefTo } from "../route.js";
import { along, cssPercent, placed } from "./scale.js";
/** @import { Span } from "../range.js" */
/** @import { Capture, Incident, List, Signal } from "../types.js" */
/** @import { Context } from "../views/index.js" */

const markNames = {
  capture: "Profile",
  "log-gap": "Gap in the log",
  stall: "Profiler stalled",
  start: "Operator started",
  incident: "Incident",
};

/** @typedef {{ type: keyof typeof markNames, time: number, label: string, href: string, profile?: string, unseen?: Span }} Mark */

/** @type {Record<string, Mark["type"] | undefined>} */
const markOfSignal = { "operator-started": "start", "log-gap": "log-gap", stall: "stall" };

/**
 * @param {{ captures?: Capture[], signals?: Signal[], incidents?: Incident[] }} records
 * @returns {Mark[]} The most important last, so that they are drawn on top.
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
    if (!type) continue;
    const time = Date.parse(signal.time);
    const skipped = type === "stall" && signal.cause !== "clock-back";
    const unseen = skipped ? { from: time - 1000 * (signal.seconds ?? 0), to: time } : undefined;
    marks.push({ type, time, unseen, label: describeSignal(signal), href: hrefTo("signals", { type: signal.type }) });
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
  /** @type {[List<Capture>, List<Incident>, ...List<Signal>[]]} */
  const [captures, incidents, ...signals] = await Promise.all([
    get("captures", { ...range.query, limit: 60 }),
    get("incidents", { ...range.query, limit: 50 }),
    ...Object.keys(markOfSignal).map((type) => get("signals", { ...range.query, type, limit: 100 })),
  ]);
  return marksOf({
    captures: captures.items,
    signals: signals.flatMap(({ items }) => items),
    incidents: incidents.items,
  });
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
 * What a mark draws over the plot: a line for an incident or a start, and hatching for a stall.
 * @param {Span} span
 * @param {Mark[]} marks
 */
export function markLines(span, marks) {
  return marks.map(({ type, time, unseen }) => {
    if (unseen) return h("div.gap", { style: placed(span, unseen) });
    const style = { left: cssPercent(along(span, time)) };
    return (type === "incident" || type === "start") && h("div.mark-line", { class: type, style });
  });
}

/** @param {Mark[]} marks */
export function markLegend(marks) {
  const types = new Set(marks.map((mark) => mark.type));
  return [...types].map((type) => h("li", {}, h("span.mark", { class: type }), markNames[type]));
}
