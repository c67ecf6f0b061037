import { waterfallColumn } from "../chart/waterfall.js";
import { h } from "../dom.js";
import { bytes, duration, elapsed, moment, objectName, programName, qualifiedKind } from "../format.js";
import { sourceNotes, empty } from "../parts/empty.js";
import { indented, inTreeOrder } from "../parts/process-tree.js";
import { failureNote, reconcileDuration, resultBadge } from "../parts/reconciles.js";
import { dash, table } from "../parts/table.js";
import { badge, card, facts } from "../parts/text.js";
import { taskName } from "../parts/totals.js";
import { spanParams } from "../range.js";
import { hrefTo, objectHref, recordPath } from "../route.js";
/** @import { Span } from "../range.js" */
/** @import { ProcessRun, Reconcile, Task } from "../types.js" */

/** @type {Record<Reconcile["evidence"], string>} */
const evidence = {
  exact:
    "Exact. At least 95% of its CPU is in processes that named this reconcile or its object, or in their descendants.",
  inferred: "Inferred. A process did not name its owner, but started while only this reconcile was running.",
  none: "From the log alone. It started no process, and CPU inside the operator cannot be split by object.",
};

/** @type {import("./index.js").View} */
export async function reconcileView({ get, id, now, status }) {
  /** @type {Reconcile} */
  const reconcile = await get(recordPath("reconciles", id));
  const { tasks = [], processes = [] } = reconcile;
  const from = Date.parse(reconcile.start);
  // An asynchronous task outlives its reconcile.
  const ends = [...tasks, ...processes].map((run) => Date.parse(run.end ?? run.start));
  const span = { from, to: Math.max(from + 1, from + elapsed(reconcile, now) * 1000, ...ends) };
  const around = spanParams({ from: from - 30_000, to: Math.min(now, span.to + 30_000) });

  const nothing = empty(
    "No tasks or processes",
    "This reconcile was not seen to start any. A CPU profile shows where the operator's own time goes.",
    sourceNotes(status, ["processes", "process-details"]),
  );
  return {
    title: objectName(reconcile),
    subtitle: `${qualifiedKind(reconcile)} reconcile, started at ${moment(from)}`,
    actions: [
      h("a.button", { href: hrefTo("timeline", around) }, "Show in the timeline"),
      (reconcile.name || reconcile.uid) && h("a.button", { href: objectHref(reconcile) }, "The object's history"),
    ],
    body: [
      summary(reconcile, now),
      tasks.length > 0 &&
        card({ title: "Tasks", note: "the one that used the most CPU stands out" }, taskWaterfall(tasks, span)),
      processes.length > 0 &&
        card(
          { title: "Processes", note: "those that lived long enough to be seen" },
          processWaterfall(processes, span),
        ),
      !tasks.length && !processes.length && h("div.card", {}, nothing),
    ],
  };
}

/**
 * @param {Reconcile} r
 * @param {number} now
 */
function summary(r, now) {
  return h(
    "section.card.lead",
    { "aria-label": "Summary" },
    facts([
      ["Result", resultBadge(r)],
      ["Duration", reconcileDuration(r, now)],
      ["CPU time", r.evidence !== "none" && duration(r.cpu_seconds)],
      ["Peak memory", r.peak_memory_bytes > 0 && bytes(r.peak_memory_bytes)],
      ["Effect", r.effect && (r.effect === "changed" ? "Changed something" : "Changed nothing")],
      ["Waited since creation", r.wait_seconds ? duration(r.wait_seconds) : undefined],
      ["Controller", r.controller],
      ["ID in the operator's log", r.reconcile_id && h("code", {}, r.reconcile_id)],
    ]),
    h("p", {}, h("strong", {}, "Attribution: "), evidence[r.evidence]),
  );
}

/**
 * @param {Task[]} tasks
 * @param {Span} span
 */
function taskWaterfall(tasks, span) {
  const most = Math.max(...tasks.map((task) => task.cpu_seconds));
  /** @param {Task} task */
  const look = ({ failed, cpu_seconds }) => ({
    failed,
    colour: failed ? "vermilion" : cpu_seconds === most ? "heat-5" : "heat-2",
  });
  return table(
    [
      {
        title: "Task",
        type: "name",
        cell: (task) => [taskName(task), task.failed && [badge("Failed", "critical"), failureNote(task)]],
      },
      waterfallColumn(span, look),
      { title: "Duration", type: "figure", cell: (task) => duration(elapsed(task, span.to)) },
      { title: "CPU time", type: "figure", cell: (task) => duration(task.cpu_seconds) },
      {
        title: "Peak memory",
        type: "figure",
        cell: (task) => (task.peak_memory_bytes ? bytes(task.peak_memory_bytes) : dash),
      },
    ],
    tasks,
  );
}

/**
 * @param {ProcessRun[]} processes
 * @param {Span} span
 */
function processWaterfall(processes, span) {
  return table(
    [
      {
        title: "Process",
        type: "name",
        cell: (p) => indented(p.depth, programName(p), " ", h("span.muted", {}, String(p.pid))),
      },
      waterfallColumn(span, () => ({ colour: "orange" })),
      { title: "Duration", type: "figure", cell: (p) => duration(elapsed(p, span.to)) },
      { title: "CPU time", type: "figure", cell: (p) => duration(p.cpu_seconds) },
      { title: "Peak RSS", type: "figure", cell: (p) => (p.peak_rss_bytes ? bytes(p.peak_rss_bytes) : dash) },
    ],
    inTreeOrder(processes.toSorted((a, b) => Date.parse(a.start) - Date.parse(b.start))),
  );
}
