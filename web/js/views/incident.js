// The post-mortem: what happened, who held the memory, how it built up, what was running, and the last profiles.

import { marksOf } from "../chart/marks.js";
import { cpuChart, memoryChart, observed } from "../chart/usage-charts.js";
import { accounts, usageIntervals } from "../chart/usage-series.js";
import { h } from "../dom.js";
import { bytes, capitalize, duration, moment, objectName, percent, plural, programName, taskTitle } from "../format.js";
import { captureTable } from "../parts/captures.js";
import { recordingHas, sourceNotes } from "../parts/empty.js";
import { findingEntries, worstFirst } from "../parts/findings.js";
import { incidentTone, reasonName } from "../parts/incidents.js";
import { memorySplit } from "../parts/memory-split.js";
import { processTree } from "../parts/process-tree.js";
import { objectColumn, reconcileHref, reconcileTable } from "../parts/reconciles.js";
import { dash, table } from "../parts/table.js";
import { badge, bullets, card, columns, facts, link, prose } from "../parts/text.js";
import { parseTime, spanParams } from "../range.js";
import { hrefTo, recordPath } from "../route.js";
/** @import { Span } from "../range.js" */
/** @import { Capture, Finding, Incident, List, Pod, Reconcile } from "../types.js" */

/** For this long after a termination, late evidence can still change its reason. */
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

  return {
    title: `${reasonName(incident)} at ${moment(time)}`,
    subtitle: incident.pod && `Pod ${incident.pod}`,
    actions: [
      recordingHas(status, "reconciles") &&
        h("a.button", { href: hrefTo("timeline", spanParams(span)) }, "The timeline then"),
      recordingHas(status, "caches") &&
        h("a.button", { href: hrefTo("caches", { ...spanParams(span), at: incident.time }) }, "The caches then"),
    ],
    state: now - time > settling ? "final" : undefined,
    body: [
      cause(incident),
      buildUp(incident, captures, span, status.pod),
      growthCard(incident),
      incident.memory.total_bytes > 0 &&
        card({ title: "Who held the memory", note: `at its peak, ${moment(peak)}` }, memorySplit(incident.memory)),
      findings.items.length > 0 &&
        card(
          { title: "Findings at the time" },
          h("div.entries", {}, findingEntries(worstFirst(findings.items), { brief: true })),
        ),
      inFlight(incident.reconciles ?? [], time),
      incident.processes &&
        card(
          { title: "Processes at the peak", note: plural(incident.processes.length, "process", "processes") },
          processTree(incident.processes, peak, incident.victim?.pid),
        ),
      captures.length > 0
        ? card(
            { title: "The last profiles", actions: link(hrefTo("profiles"), "All profiles") },
            captureTable(captures, now),
          )
        : card(
            { title: "The last profiles", note: "none was captured before it" },
            sourceNotes(status, ["pprof", "memory"]),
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
  const { summary, probable, culprit, exit_code, memory, victim, victim_inferred, whole_container } = incident;
  return h(
    "section.card.lead",
    { class: incidentTone(incident), "aria-label": "The cause" },
    h("h2", {}, prose(capitalize(summary))),
    probable && h("p", {}, badge("Probable"), " The evidence suggests this cause, and does not prove it."),
    facts([
      [
        victim_inferred ? "Killed (inferred)" : "Killed",
        victim &&
          `${programName(victim)}, PID ${victim.pid}${whole_container ? ", and the rest of the container" : ""}`,
      ],
      ["It belonged to", victim && ownerOf(victim)],
      ["In the task", victim?.task && taskTitle(victim.task)],
      ["Peak memory", memory.total_bytes > 0 && peakMemory(incident)],
      ["Likely cause", memory.total_bytes > 0 && incident.reason.endsWith("oom-killed") && culprit],
      ["Exit code", exit_code?.toString()],
    ]),
    bullets(incident.evidence),
  );
}

/** @param {import("../types.js").Process} process */
function ownerOf({ account, reconcile, object }) {
  const name = object ? `${object.kind} ${objectName(object)}` : accounts[account].name;
  return reconcile ? link(reconcileHref(reconcile), name) : name;
}

/**
 * The one figure for the container's memory that the post-mortem gives.
 * @param {Incident} incident
 */
function peakMemory({ memory: { total_bytes: total, limit_bytes: limit } }) {
  if (!limit) return `${bytes(total)}, with no limit`;
  const share = `${percent(total / limit)} of the ${bytes(limit)} limit`;
  return percent(total / limit) === "100%" ? share : `${bytes(total)}, ${share}`;
}

/** @param {Incident} incident */
function growthCard({ growth }) {
  if (!growth?.length) return null;
  return card(
    { title: "What grew" },
    table(
      [
        { title: "Memory of", type: "name", cell: ({ name }) => name },
        { title: "From", type: "figure", cell: ({ from_bytes }) => bytes(from_bytes) },
        { title: "To", type: "figure", cell: ({ to_bytes }) => bytes(to_bytes) },
        { title: "In", type: "figure", cell: ({ seconds }) => duration(Math.round(seconds)) },
      ],
      growth,
    ),
  );
}

/**
 * @param {Incident} incident
 * @param {Capture[]} captures
 * @param {Span} span
 * @param {Pod} [pod]
 */
function buildUp(incident, captures, span, pod) {
  const usage = observed(incident.usage ?? []);
  if (!usage.length) return null;
  const options = {
    span,
    pod,
    marks: marksOf({ captures, incidents: [incident] }),
    spanHref: (/** @type {Span} */ picked) => hrefTo("overview", spanParams(picked)),
  };
  return columns(
    card({ title: "Memory before it" }, memoryChart(usage, options)),
    card({ title: "CPU before it" }, cpuChart(usage, options)),
  );
}

/**
 * @param {Reconcile[]} reconciles
 * @param {number} time
 */
function inFlight(reconciles, time) {
  if (!reconciles.length) return card({ title: "Reconciles in progress", note: "none" });
  return card(
    { title: "Reconciles in progress", note: String(reconciles.length) },
    reconcileTable(reconciles, time, [
      objectColumn(reconciles),
      {
        title: "In the task",
        type: "name",
        cell: (r) => (r.tasks?.length ? taskTitle(r.tasks[r.tasks.length - 1].name) : dash),
      },
    ]),
  );
}
