import { accounts } from "../chart/usage-series.js";
import { h } from "../dom.js";
import { bytes, duration, elapsed, number, objectName, programName, taskTitle } from "../format.js";
import { groupBy } from "../group.js";
import { parseTime } from "../range.js";
import { reconcileHref } from "./reconciles.js";
import { dash, meter, table } from "./table.js";
import { badge, link, swatch } from "./text.js";
/** @import { Process } from "../types.js" */

/** Explains why processes can add up to more than their container. */
export const programFilesNote = h(
  "p.muted.footnote",
  {},
  "A process's memory includes its program's files, which do not count against the limit, so the rows can add up to more than the container holds.",
);

/** Deeper processes are not indented further, which would leave no room for their names. */
const deepestIndent = 8;

/**
 * Orders processes so that each follows its parent, with its depth. One whose parent is not among them is a root.
 * @template {{ pid: number, ppid: number }} T
 * @param {T[]} processes
 */
export function inTreeOrder(processes) {
  const pids = new Set(processes.map((process) => process.pid));
  const children = groupBy(processes, (process) => process.ppid);
  /** @type {Map<T, number>} */
  const depths = new Map();
  /**
   * @param {T} process
   * @param {number} depth
   */
  const visit = (process, depth) => {
    if (depths.has(process)) return;
    depths.set(process, depth);
    for (const child of children.get(process.pid) ?? []) visit(child, depth + 1);
  };
  for (const process of processes) if (!pids.has(process.ppid)) visit(process, 0);
  // A reused PID can make a cycle, which has no root.
  for (const process of processes) visit(process, 0);
  return [...depths].map(([process, depth]) => ({ ...process, depth }));
}

/**
 * @param {number} depth
 * @param {import("../dom.js").Content[]} content
 */
export function indented(depth, ...content) {
  return h(
    "div.clip.branch",
    { class: depth > 0 && "child", style: { "--depth": String(Math.min(depth, deepestIndent)) } },
    content,
  );
}

/**
 * @param {Process[]} processes
 * @param {number} time When the table was taken.
 * @param {number} [killed] The PID of one that was then OOM-killed.
 */
export function processTree(processes, time, killed) {
  const largest = Math.max(...processes.map((process) => process.pss_bytes));
  const rows = inTreeOrder(
    processes.toSorted((a, b) => Number(b.account === "operator") - Number(a.account === "operator") || a.pid - b.pid),
  );
  return table(
    [
      {
        title: "Process",
        type: "tree",
        cell: (p) => indented(p.depth, p.pid === killed && badge("Killed", "critical"), nameAndState(p, time)),
      },
      { title: "Owner", type: "name", cell: owner },
      { title: "PID", type: "figure", cell: (p) => h("span.muted", {}, String(p.pid)) },
      {
        title: "Age",
        type: "figure",
        cell: (p) => (parseTime(p.start) ? duration(Math.round(elapsed(p, time))) : dash),
      },
      {
        title: "Cores",
        type: "figure",
        cell: (p) => (p.cpu_cores >= 0.005 ? number(Math.round(p.cpu_cores * 100) / 100) : dash),
      },
      { title: "CPU time", type: "figure", cell: (p) => duration(p.cpu_seconds) },
      {
        title: "RSS",
        type: "figure",
        hint: "Resident memory, with shared pages in full",
        cell: (p) => bytes(p.rss_bytes),
      },
      {
        title: "PSS",
        type: "figure",
        hint: "Resident memory, with shared pages divided among their users",
        cell: (p) =>
          p.pss_bytes ? meter(bytes(p.pss_bytes), p.pss_bytes / largest, accounts[p.account].colour) : dash,
      },
    ],
    rows,
    { rowClass: (p) => (p.helper === "leaked" ? "flagged" : undefined) },
  );
}

/**
 * @param {Process} process
 * @param {number} time
 */
function nameAndState(process, time) {
  const { zombie, helper, waiting_for, last_active } = process;
  const active = parseTime(last_active);
  const title = [
    programName(process),
    waiting_for && `waits for ${waiting_for}`,
    active && `last used CPU ${duration(Math.max(0, Math.round((time - active) / 1000)))} earlier`,
  ];
  return h(
    "span",
    { title: title.filter(Boolean).join(" · ") },
    // The badges come first, since the end may be clipped.
    zombie && badge("Zombie", "warning"),
    helper === "leaked" && badge("Leaked", "critical"),
    helper === "live" && badge("Helper", "info"),
    ` ${programName(process)} `,
    !zombie && !helper && waiting_for && h("span.muted.small", {}, `waits for ${waiting_for}`),
  );
}

/** @param {Process} process */
export function owner({ account, reconcile, object, task, helper }) {
  const { name, colour } = accounts[account];
  if (!reconcile) return [swatch(colour), name];
  const subject = object ? objectName(object) : "a reconcile";
  return h(
    "span",
    { title: [object?.kind, subject, task].filter(Boolean).join(" · ") },
    swatch(colour),
    helper && h("span.muted", {}, "started by "),
    // Clipped, a namespace would leave no room for the name.
    link(reconcileHref(reconcile), object?.name || subject),
    task && h("span.muted", {}, ` ${taskTitle(task)}`),
  );
}
