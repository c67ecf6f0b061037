// What is wrong: the operator, its use against its limits, the latest incident and the findings, the worst first.

import { h } from "../dom.js";
import { findingEntries, loadFindings, worstFirst } from "../parts/findings.js";
import { incidentEntry, incidentTone } from "../parts/incidents.js";
import { columns, link } from "../parts/text.js";
import { tiles } from "../parts/tiles.js";
import { loadUsage } from "../parts/usage.js";
import { noFindings } from "../parts/verdict.js";
import { hrefTo } from "../route.js";
/** @import { Finding, Incident, List } from "../types.js" */

const findingsShown = 4;

/** @type {import("./index.js").View} */
export async function overviewView(context) {
  const { get, range } = context;
  /** @type {[List<Finding>, List<Incident>, Awaited<ReturnType<typeof loadUsage>>]} */
  const [findings, incidents, usage] = await Promise.all([
    loadFindings(get, range.query),
    // The latest incident matters however long ago it was, unless the user has fixed the range.
    get("incidents", { ...(range.preset ? { to: range.query.to } : range.query), limit: 1 }),
    loadUsage(context),
  ]);
  const [incident] = incidents.items;
  const open = worstFirst(findings.items.filter(({ cleared }) => !cleared));
  const [worst, ...others] = findingEntries(open, { brief: true });
  const cleared = findings.items.length - open.length;
  const unlisted = [
    others.length >= findingsShown && `${others.length + 1 - findingsShown} more open`,
    cleared > 0 && `${cleared} cleared`,
  ].filter(Boolean);

  const alarming = incident && incidentTone(incident) === "critical";
  const lastIncident =
    incident && h("section.card.entries", { "aria-label": "The latest incident" }, incidentEntry(incident));
  return {
    title: "Overview",
    body: [
      tiles(context, usage.vitals),
      !worst && alarming && lastIncident,
      h(
        "section.card.entries.ranked",
        { "aria-label": "Findings" },
        worst ?? (await noFindings(context, Boolean(incident) || cleared > 0)),
        worst && alarming && incidentEntry(incident),
        others.slice(0, findingsShown - 1),
        unlisted.length > 0 &&
          h("p.footnote", {}, link(hrefTo("findings"), `See all findings (${unlisted.join(", ")})`)),
      ),
      !alarming && lastIncident,
      usage.vitals.sampled_seconds > 0 &&
        h(
          "div.toolbar",
          {},
          usage.splitControl,
          h("span.muted.hint", {}, "Drag to pick a range. Click to see that moment's processes."),
        ),
      columns(
        usage.cpuCard(link(hrefTo("cpu"), "What costs it")),
        usage.memoryCard(link(hrefTo("memory"), "What holds it")),
      ),
    ],
  };
}
