import { h } from "../dom.js";
import { bytes, moment, plural } from "../format.js";
import { latestButton } from "../parts/controls.js";
import { empty, sourceNotes } from "../parts/empty.js";
import { processTree, programFilesNote } from "../parts/process-tree.js";
import { badge, card, columns } from "../parts/text.js";
import { loadUsage } from "../parts/usage.js";
import { iso, momentOf, parseTime } from "../range.js";
import { hrefWith } from "../route.js";
/** @import { Process, Snapshot } from "../types.js" */

/** @type {import("./index.js").View} */
export async function processesView(context) {
  const { get, params, range, status } = context;
  const at = momentOf(params, range);
  /** @type {[Snapshot<Process>, Awaited<ReturnType<typeof loadUsage>>]} */
  const [{ time, items, next }, usage] = await Promise.all([
    get("processes", { at, limit: 1000 }),
    loadUsage(context, {
      short: true,
      selected: parseTime(params.at),
      momentHref: (picked) => hrefWith({ at: iso(picked) }),
    }),
  ]);
  const actions = latestButton(params) || h("span.muted.hint", {}, "Click a chart to see another moment.");
  const none = empty(
    time ? "No processes at this moment" : `Nothing was recorded at ${moment(at ?? range.to)}`,
    "The operator's processes are recorded while the profiler runs and can see them.",
    sourceNotes(status, ["processes"]),
  );
  return {
    title: "Processes",
    body: [
      usage.vitals.sampled_seconds > 0 && columns(usage.cpuCard(), usage.memoryCard()),
      time && items.length
        ? card(
            { title: `Processes at ${moment(time)}`, note: [next && "the first ", counts(items)], actions },
            processTree(items, Date.parse(time)),
            sourceNotes(status, ["process-details"]),
            usage.vitals.source === "cgroup" && programFilesNote,
          )
        : card({ title: "Processes", actions }, none),
    ],
  };
}

/** @param {Process[]} processes */
function counts(processes) {
  const leaked = processes.filter((process) => process.helper === "leaked");
  const zombies = processes.filter((process) => process.zombie);
  return [
    `${plural(processes.length, "process", "processes")} `,
    leaked.length > 0 &&
      badge(
        `${leaked.length} leaked, ${bytes(leaked.reduce((sum, process) => sum + process.memory_bytes, 0))}`,
        "critical",
      ),
    " ",
    zombies.length > 0 && badge(plural(zombies.length, "zombie"), "warning"),
  ];
}
