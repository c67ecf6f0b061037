// What holds memory: the top of each list that can answer that for this operator.

import { accounts } from "../chart/usage-series.js";
import { bytes, moment, programName } from "../format.js";
import { latestProfileCard } from "../parts/capture-summary.js";
import { sourceNotes } from "../parts/empty.js";
import { owner, programFilesNote } from "../parts/process-tree.js";
import { meter, summaryRows, table } from "../parts/table.js";
import { badge, card, columns, link } from "../parts/text.js";
import { loadUsage } from "../parts/usage.js";
import { hrefTo } from "../route.js";
import { cacheColumns } from "./caches.js";
/** @import { Content } from "../dom.js" */
/** @import { Cache, Process, Snapshot } from "../types.js" */

/** @type {import("./index.js").View} */
export async function memoryView(context) {
  const { get, range, status } = context;
  const at = range.query.to;
  /** @type {[Awaited<ReturnType<typeof loadUsage>>, Snapshot<Cache>, Snapshot<Process>, Content]} */
  const [usage, caches, processes, profile] = await Promise.all([
    loadUsage(context),
    get("caches", { at, limit: summaryRows }),
    get("processes", { at }),
    latestProfileCard(context, "heap"),
  ]);
  const unread = status.operator?.language === "Go" ? sourceNotes(status, ["memory"]) : [];
  return {
    title: "What holds memory",
    body: [
      usage.memoryCard(usage.splitControl),
      columns(
        cachesCard(caches) ?? (unread.length > 0 && card({ title: "Largest caches" }, unread)),
        profile,
        processesCard(processes, usage.vitals),
      ),
    ],
  };
}

/** @param {Snapshot<Cache>} caches */
function cachesCard({ time, items }) {
  if (!time || !items.length) return null;
  const { kind, count, size } = cacheColumns(items);
  return card(
    { title: "Largest caches", note: `at ${moment(time)}`, actions: link(hrefTo("caches"), "All caches") },
    table([kind, count, size], items),
  );
}

/**
 * @param {Snapshot<Process>} processes
 * @param {import("../types.js").Vitals} vitals
 */
function processesCard({ time, items }, { source }) {
  if (!time || items.length < 2) return null;
  const rows = items.toSorted((a, b) => b.memory_bytes - a.memory_bytes).slice(0, summaryRows);
  return card(
    { title: "Largest processes", note: `at ${moment(time)}`, actions: link(hrefTo("processes"), "All processes") },
    table(
      [
        {
          title: "Process",
          type: "name",
          cell: (p) => [p.helper === "leaked" && [badge("Leaked", "critical"), " "], programName(p)],
        },
        { title: "Owner", type: "name", cell: owner },
        {
          title: "Memory",
          type: "figure",
          cell: (p) => meter(bytes(p.memory_bytes), p.memory_bytes / rows[0].memory_bytes, accounts[p.account].colour),
        },
      ],
      rows,
    ),
    source === "cgroup" && programFilesNote,
  );
}
