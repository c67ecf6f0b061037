import { loadMarks } from "../chart/marks.js";
import { chartPoints, cpuCard, memoryCard } from "../chart/usage-charts.js";
import { h } from "../dom.js";
import { plural } from "../format.js";
import { setting } from "../parts/controls.js";
import { abilityTitle, missingAbilities, noReconciles, noSamples } from "../parts/empty.js";
import { bySeverity, findingEntries, incidentEntry, loadFindings } from "../parts/findings.js";
import { objectLink, reconcileTable } from "../parts/reconciles.js";
import { table } from "../parts/table.js";
import { badge, card, columns, link } from "../parts/text.js";
import { sampledColumns, taskLink, totalColumns } from "../parts/totals.js";
import { iso } from "../range.js";
import { hrefTo } from "../route.js";
/** @import { Mark } from "../chart/marks.js" */
/** @import { Content } from "../dom.js" */
/** @import { Finding, Incident, List, ObjectTotal, Reconcile, Status, TaskTotal, Totals, Usage } from "../types.js" */
/** @import { Context, View } from "./index.js" */

const findingsShown = 3;
const rowsShown = 6;

/** The abilities without which a fault can go unnoticed. */
const senses = [
  "processes",
  "process-details",
  "logs",
  "log-level",
  "pprof",
  "memory",
  "operator-metrics",
  "recording",
];

/** @type {View} */
export async function overviewView(context) {
  const { get, range, now } = context;
  const top = { ...range.query, limit: rowsShown };
  /** @type {[List<Finding>, List<Incident>, List<Usage>, Mark[], List<ObjectTotal>, List<TaskTotal>, List<Reconcile>]} */
  const [findings, incidents, usage, marks, objects, tasks, recent] = await Promise.all([
    loadFindings(get, range.query),
    // The latest incident matters however long ago it was, unless the user has fixed the range.
    get("incidents", { ...(range.preset ? { to: range.query.to } : range.query), limit: 1 }),
    get("usage", { ...range.query, points: chartPoints }),
    loadMarks(context),
    get("objects", top),
    get("tasks", top),
    get("reconciles", top),
  ]);

  // Reconciles that start no process have no CPU time to be ranked by.
  /** @type {ObjectTotal[]} */
  const byWork =
    objects.items[0]?.cpu_seconds === 0 ? (await get("objects", { ...top, sort: "worker_seconds" })).items : [];
  const busiest = byWork.filter((object) => object.worker_seconds);
  const recentCard = card(
    { title: "Recent reconciles", actions: link(hrefTo("timeline"), "Timeline") },
    recent.items.length ? reconcileTable(recent.items, now) : noReconciles(context),
  );
  return {
    title: "Overview",
    body: [
      verdict(context, findings.items, incidents.items[0], usage.items.length > 0),
      charts(context, usage.items.toReversed(), marks),
      columns(
        busiest.length
          ? busiestCard(busiest)
          : costliest(
              "objects",
              "Object",
              objects.items.filter(({ runs }) => runs),
              objectLink,
            ),
        costliest("tasks", "Task", tasks.items, taskLink),
      ),
      recentCard,
    ],
  };
}

/**
 * What is wrong, in sentences.
 * @param {Context} context
 * @param {Finding[]} findings
 * @param {Incident | undefined} incident
 * @param {boolean} recorded Whether the range has any samples.
 */
function verdict({ range, status }, findings, incident, recorded) {
  const open = bySeverity(findings.filter(({ cleared }) => !cleared || Date.parse(cleared) > range.to));
  const entries = findingEntries(open, { brief: true });
  const others = [
    entries.length > findingsShown && plural(entries.length - findingsShown, "more finding"),
    findings.length > open.length && `${plural(findings.length - open.length, "finding")} that cleared`,
  ].filter(Boolean);
  return h(
    "section.card.entries",
    { "aria-label": "Findings and the latest incident" },
    incident && incidentEntry(incident),
    !incident && !open.length && noFindings(status, recorded),
    entries.slice(0, findingsShown),
    others.length > 0 && h("p.more", {}, link(hrefTo("findings"), others.join(", and "))),
  );
}

/**
 * It is green only where nothing kept the profiler from finding something.
 * @param {Status} status
 * @param {boolean} recorded
 */
function noFindings(status, recorded) {
  const missing = missingAbilities(status, senses)
    .filter(({ optional }) => !optional)
    .map(({ name }) => abilityTitle(name));
  const tone = recorded && !missing.length && !status.operator?.condition ? "good" : "neutral";
  const headline = recorded
    ? "The profiler has found no fault in what it can see, and no incident."
    : "Nothing was recorded in this range, so nothing could be found.";
  return h(
    "article.entry",
    { class: tone },
    h("div.entry-kind", {}, badge(recorded ? "No findings" : "No data", tone)),
    h(
      "div.entry-text",
      {},
      h("h3", {}, headline),
      missing.length > 0 &&
        h("p.muted", {}, `Not monitored: ${missing.join(" · ")}. `, link(hrefTo("status"), "How to turn these on")),
    ),
  );
}

/** @param {ObjectTotal[]} objects */
function busiestCard(objects) {
  return card(
    { title: "Objects with the most worker time", actions: link(hrefTo("queues"), "Queues") },
    table([{ title: "Object", type: "name", cell: objectLink }, ...sampledColumns(objects)], objects),
  );
}

/**
 * @param {Context} context
 * @param {Usage[]} usage
 * @param {Mark[]} marks
 */
function charts(context, usage, marks) {
  if (!usage.length) return card({ title: "CPU and memory" }, noSamples(context));
  const by = setting(context.params, "by", "Stack by", { account: "Account", kind: "Kind", tool: "Tool" });
  const options = {
    span: context.range,
    split: by.value,
    pod: context.status.pod,
    marks,
    momentHref: (/** @type {number} */ time) => hrefTo("processes", { at: iso(time) }),
  };
  return h(
    "div.group",
    {},
    h(
      "div.toolbar",
      {},
      h("span.muted", {}, "Stack by"),
      by.control,
      h("span.muted.hint", {}, "Drag to pick a range. Click to see that moment's processes."),
    ),
    columns(cpuCard(usage, options), memoryCard(usage, options)),
  );
}

/**
 * @template {Totals} T
 * @param {"objects" | "tasks"} view
 * @param {string} title
 * @param {T[]} rows
 * @param {(row: T) => Content} cell
 */
function costliest(view, title, rows, cell) {
  if (!rows.length) return null;
  const { runs, errors, wall, cpu } = totalColumns(rows);
  // Reconciles that start no process have no CPU time of their own.
  const cost = rows[0].cpu_seconds ? [cpu] : [errors, wall];
  return card(
    { title: `Costliest ${view}`, actions: link(hrefTo(view), `All ${view}`) },
    table([{ title, type: "name", cell }, runs, ...cost], rows),
  );
}
