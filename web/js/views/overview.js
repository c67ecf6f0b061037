import { loadMarks } from "../chart/marks.js";
import { chartPoints, cpuCard, memoryCard } from "../chart/usage-charts.js";
import { h } from "../dom.js";
import { plural } from "../format.js";
import { setting } from "../parts/controls.js";
import { abilityTitle, missingAbilities, noReconciles, noSamples } from "../parts/empty.js";
import { bySeverity, findingEntry, incidentEntry, loadFindings } from "../parts/findings.js";
import { objectLink, reconcileTable } from "../parts/reconciles.js";
import { table } from "../parts/table.js";
import { badge, card, columns, link } from "../parts/text.js";
import { taskLink, totalColumns } from "../parts/totals.js";
import { iso } from "../range.js";
import { hrefTo } from "../route.js";
/** @import { Mark } from "../chart/marks.js" */
/** @import { Content } from "../dom.js" */
/** @import { Finding, Incident, List, ObjectTotal, Reconcile, Status, TaskTotal, Totals, Usage } from "../types.js" */
/** @import { Context, View } from "./index.js" */

const findingsShown = 3;
const rowsShown = 6;

/** The abilities without which a fault can go unnoticed. */
const senses = ["processes", "process-details", "logs", "log-level", "pprof", "operator-metrics", "recording"];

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

  const recentCard = card(
    { title: "Recent reconciles", actions: link(hrefTo("timeline"), "Timeline") },
    recent.items.length ? reconcileTable(recent.items, now) : noReconciles(context),
  );
  return {
    title: "Overview",
    body: [
      verdict(context, findings.items, incidents.items[0]),
      charts(context, usage.items.toReversed(), marks),
      columns(
        costliest("objects", "Object", objects.items, objectLink),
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
 */
function verdict({ range, status }, findings, incident) {
  const open = bySeverity(findings.filter(({ cleared }) => !cleared || Date.parse(cleared) > range.to));
  const shown = open.slice(0, findingsShown);
  const others = [
    open.length > shown.length && plural(open.length - shown.length, "more finding"),
    findings.length > open.length && `${plural(findings.length - open.length, "finding")} that cleared`,
  ].filter(Boolean);
  return h(
    "section.card.entries",
    { "aria-label": "Findings and the latest incident" },
    incident && incidentEntry(incident),
    !incident && !open.length && allClear(status),
    shown.map((finding) => findingEntry(finding, { brief: true })),
    others.length > 0 && h("p.more", {}, link(hrefTo("findings"), others.join(", and "))),
  );
}

/** @param {Status} status */
function allClear(status) {
  const missing = missingAbilities(status, senses).map(({ name }) => abilityTitle(name));
  return h(
    "article.entry.good",
    {},
    h("div.entry-kind", {}, badge("No findings", "good")),
    h(
      "div.entry-text",
      {},
      h("h3", {}, "Nothing that the profiler can see is wrong, and there has been no incident."),
      missing.length > 0 &&
        h("p.muted", {}, `Out of its sight: ${missing.join(" · ")}. `, link(hrefTo("status"), "How to turn these on")),
    ),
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
