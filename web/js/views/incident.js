// The post-mortem: what happened, who held the memory, how it built up, what was running, and the last profiles.

import { marksOf } from "../chart/marks.js";
import { cpuCard, memoryCard } from "../chart/usage-charts.js";
import { usageIntervals } from "../chart/usage-series.js";
import { h } from "../dom.js";
import { bytes, capitalize, moment, plural } from "../format.js";
import { captureTable } from "../parts/captures.js";
import { blindSpots, empty, works } from "../parts/empty.js";
import { findingEntries, incidentTone, reasonName } from "../parts/findings.js";
import { memorySplit } from "../parts/memory-split.js";
import { processTree } from "../parts/process-tree.js";
import { objectLink, reconcileTable } from "../parts/reconciles.js";
import { dash } from "../parts/table.js";
import { badge, bullets, card, columns, facts, link, prose } from "../parts/text.js";
import { parseTime, spanParams } from "../range.js";
import { hrefTo, recordPath } from "../route.js";
/** @import { Span } from "../range.js" */
/** @import { Capture, Finding, Incident, List, Pod, Reconcile } from "../types.js" */

/** For this long after a death, late evidence can still change its reason. */
const settling = 120_000;

/** @type {import("./index.js").View} */
export async function incidentView({ get, id, now, status }) {
  /** @type {Incident} */
  const incident = await get(recordPath("incidents", id));
  const time = Date.parse(incident.time);
  const intervals = usageIntervals(incident.usage ?? []);
  const span = {
    from: Math.min(intervals[0]?.from ?? time, time - 10_000),
    to: Math.max(intervals.at(-1)?.to ?? time, time) + 1000,
  };
  /** @type {[List<Finding>, Capture[]]} */
  const [findings, captures] = await Promise.all([
    get("findings", { ...spanParams(span), cleared: "true" }),
    loadCaptures(get, incident.captures ?? []),
  ]);
  const peak = parseTime(incident.memory.time) ?? time;

  const noCaptures = empty("No profile was captured before it", "", blindSpots(status, ["pprof", "memory"]));
  return {
    title: `${reasonName(incident)} at ${moment(time)}`,
    actions: [
      h("a.button", { href: hrefTo("timeline", spanParams(span)) }, "Open these minutes in the timeline"),
      works(status, "memory") &&
        h("a.button", { href: hrefTo("caches", { ...spanParams(span), at: incident.time }) }, "The caches then"),
    ],
    state: now - time > settling ? "final" : undefined,
    body: [
      cause(incident),
      incident.memory.total_bytes > 0 &&
        card({ title: "Who held the memory", note: `at its peak, ${moment(peak)}` }, memorySplit(incident.memory)),
      buildUp(incident, captures, span, status.pod),
      findings.items.length > 0 &&
        card({ title: "Findings at the time" }, h("div.entries", {}, findingEntries(findings.items, { brief: true }))),
      inFlight(incident.reconciles ?? [], time),
      incident.processes &&
        card(
          { title: "Processes at the peak", note: plural(incident.processes.length, "process", "processes") },
          processTree(incident.processes, peak),
        ),
      card(
        { title: "The last profiles", actions: link(hrefTo("profiles"), "All profiles") },
        captures.length ? captureTable(captures, now) : noCaptures,
      ),
    ],
  };
}

/**
 * Those that the recording still has, newest first.
 * @param {import("./index.js").Context["get"]} get
 * @param {string[]} ids
 * @returns {Promise<Capture[]>}
 */
async function loadCaptures(get, ids) {
  const answers = await Promise.allSettled(ids.map((id) => get(recordPath("captures", id))));
  return answers
    .flatMap((answer) => (answer.status === "fulfilled" ? [answer.value] : []))
    .sort((a, b) => Date.parse(b.time) - Date.parse(a.time));
}

/** @param {Incident} incident */
function cause(incident) {
  const { summary, probable, culprit, exit_code, memory } = incident;
  return h(
    "section.card.lead",
    { class: incidentTone(incident), "aria-label": "The cause" },
    h("h2", {}, prose(capitalize(summary))),
    probable && h("p", {}, badge("Probable"), " The evidence suggests this cause, and does not prove it."),
    bullets(incident.evidence),
    facts([
      ["Culprit", culprit],
      ["Exit code", exit_code?.toString()],
      ["Peak memory", memory.total_bytes > 0 && bytes(memory.total_bytes)],
      ["Limit", memory.limit_bytes > 0 ? bytes(memory.limit_bytes) : "None"],
    ]),
  );
}

/**
 * @param {Incident} incident
 * @param {Capture[]} captures
 * @param {Span} span
 * @param {Pod} [pod]
 */
function buildUp(incident, captures, span, pod) {
  if (!incident.usage?.length) return null;
  const options = {
    span,
    pod,
    marks: marksOf({ captures, incidents: [incident] }),
    spanHref: (/** @type {Span} */ picked) => hrefTo("overview", spanParams(picked)),
  };
  return columns(memoryCard(incident.usage, options), cpuCard(incident.usage, options));
}

/**
 * @param {Reconcile[]} reconciles
 * @param {number} time
 */
function inFlight(reconciles, time) {
  if (!reconciles.length) return card({ title: "Reconciles in flight", note: "none" });
  return card(
    { title: "Reconciles in flight", note: String(reconciles.length) },
    reconcileTable(reconciles, time, [
      { title: "Object", type: "name", cell: objectLink },
      { title: "In the task", type: "name", cell: (r) => r.tasks?.at(-1)?.name ?? dash },
    ]),
  );
}
