import { loadMarks } from "../chart/marks.js";
import { chartPoints, cpuCard, memoryCard } from "../chart/usage-charts.js";
import { h } from "../dom.js";
import { bytes, moment, plural } from "../format.js";
import { latestButton } from "../parts/controls.js";
import { blindSpots, empty } from "../parts/empty.js";
import { processTree } from "../parts/process-tree.js";
import { badge, card, columns } from "../parts/text.js";
import { iso, parseTime } from "../range.js";
import { hrefWith } from "../route.js";
/** @import { Mark } from "../chart/marks.js" */
/** @import { List, Process, Snapshot, Usage } from "../types.js" */

/** @type {import("./index.js").View} */
export async function processesView(context) {
  const { get, params, range, status } = context;
  const picked = parseTime(params.at);
  const at = picked ?? parseTime(range.query.to);
  /** @type {[Snapshot<Process>, List<Usage>, Mark[]]} */
  const [table, list, marks] = await Promise.all([
    get("processes", { at: at && iso(at), limit: 1000 }),
    get("usage", { ...range.query, points: chartPoints }),
    loadMarks(context),
  ]);

  const usage = list.items.toReversed();
  const options = {
    span: range,
    marks,
    pod: status.pod,
    short: true,
    selected: picked,
    momentHref: (/** @type {number} */ time) => hrefWith({ at: iso(time) }),
  };
  const time = at ?? range.to;
  const none = empty(
    "No processes at this moment",
    "The operator's processes appear as soon as it runs and the profiler can see it.",
    blindSpots(status, ["processes"]),
  );
  return {
    title: "Processes",
    body: [
      usage.length > 0 && columns(cpuCard(usage, options), memoryCard(usage, options)),
      card(
        {
          title: `The tree at ${moment(time)}`,
          note: table.items.length > 0 && census(table.items),
          actions:
            latestButton(params) ||
            (usage.length > 0 && h("span.muted.hint", {}, "Click a chart to see another moment.")),
        },
        table.items.length ? [processTree(table.items, time), blindSpots(status, ["process-details"])] : none,
      ),
    ],
  };
}

/** @param {Process[]} processes */
function census(processes) {
  /** @param {Process[]} some */
  const memory = (some) => bytes(some.reduce((sum, process) => sum + process.memory_bytes, 0));
  const leaked = processes.filter((process) => process.helper === "leaked");
  const zombies = processes.filter((process) => process.zombie);
  return [
    `${plural(processes.length, "process", "processes")}, ${memory(processes)} `,
    leaked.length > 0 && badge(`${leaked.length} leaked, ${memory(leaked)}`, "critical"),
    " ",
    zombies.length > 0 && badge(plural(zombies.length, "zombie"), "warning"),
  ];
}
