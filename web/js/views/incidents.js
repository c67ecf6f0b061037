import { h } from "../dom.js";
import { sourceNotes, empty } from "../parts/empty.js";
import { incidentEntry } from "../parts/incidents.js";
import { podsCard } from "../parts/pods.js";
import { pageQuery, pager } from "../parts/table.js";
/** @import { Incident, List } from "../types.js" */

/** @type {import("./index.js").View} */
export async function incidentsView({ get, params, range, status }) {
  /** @type {List<Incident>} */
  const list = await get("incidents", { ...range.query, ...pageQuery(params) });
  const none = empty(
    range.query.from || range.query.to ? "No incidents in this range" : "No incidents",
    "If the operator is OOM-killed or evicted, loses a child or its lease, or exits, the minutes before are kept here as a post-mortem.",
    sourceNotes(status, ["processes", "cgroup", "pod-status"]),
  );
  return {
    title: "Incidents",
    body: [
      h(
        "section.card.entries",
        { "aria-label": "Incidents" },
        list.items.length ? list.items.map(incidentEntry) : none,
      ),
      pager(params, list),
      podsCard(status),
    ],
  };
}
