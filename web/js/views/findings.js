import { h } from "../dom.js";
import { blindSpots, empty } from "../parts/empty.js";
import { bySeverity, findingEntries, loadFindings } from "../parts/findings.js";
import { pageQuery, pager } from "../parts/table.js";

/** @type {import("./index.js").View} */
export async function findingsView({ get, params, range, status }) {
  const list = await loadFindings(get, { ...range.query, ...pageQuery(params) });
  const open = bySeverity(list.items.filter((finding) => !finding.cleared));
  const cleared = list.items.filter((finding) => finding.cleared);

  const none = empty(
    cleared.length
      ? "Every finding has cleared"
      : range.query.from || range.query.to
        ? "No findings in this range"
        : "No findings",
    "The profiler looks for saturated CPU, leaks, hot loops, stuck or failing reconciles, oversized caches and slow API calls. " +
      "A fault appears here within about two minutes of its onset.",
    blindSpots(status, ["processes", "logs", "log-level", "pprof", "memory", "operator-metrics"]),
  );
  return {
    title: "Findings",
    body: [
      h("section.card.entries", { "aria-label": "Open findings" }, open.length ? findingEntries(open) : none),
      cleared.length > 0 && [
        h("h2", {}, "Cleared"),
        h("section.card.entries", { "aria-label": "Cleared findings" }, findingEntries(cleared, { brief: true })),
      ],
      pager(params, list),
    ],
  };
}
