// The columns that objects, kinds and tasks have in common.

import { h } from "../dom.js";
import { bytes, duration, kindNamer, number, taskTitle } from "../format.js";
import { hrefTo, kindParams } from "../route.js";
import { failureNote } from "./reconciles.js";
import { dash, meter } from "./table.js";
import { estimate, link } from "./text.js";
/** @import { Sampled, TaskTotal, Totals } from "../types.js" */
/** @import { Column } from "./table.js" */

/**
 * @param {Totals[]} rows
 * @returns {Record<"runs" | "rate" | "errors" | "wall" | "cpu" | "memory", Column<Totals & { error_class?: string, failed_task?: string }>>}
 */
export function totalColumns(rows) {
  const most = Math.max(...rows.map((row) => row.cpu_seconds));
  return {
    runs: { title: "Runs", type: "figure", sort: "runs", hint: "Those that started in the range", cell: runCount },
    rate: { title: "Per minute", type: "figure", sort: "runs_per_minute", cell: (row) => number(row.runs_per_minute) },
    errors: {
      title: "Errors",
      type: "figure",
      sort: "errors",
      cell: (row) =>
        row.errors ? [h("strong.bad", {}, number(row.errors)), failureNote(row)] : h("span.faint", {}, "0"),
    },
    wall: {
      title: "Wall time",
      type: "figure",
      sort: "wall_seconds",
      cell: (row) => (row.wall_seconds ? duration(row.wall_seconds) : dash),
    },
    cpu: {
      title: "CPU time",
      type: "figure",
      sort: "cpu_seconds",
      cell: (row) => (row.cpu_seconds ? meter(duration(row.cpu_seconds), row.cpu_seconds / most) : dash),
    },
    memory: {
      title: "Peak memory",
      type: "figure",
      sort: "peak_memory_bytes",
      cell: (row) => (row.peak_memory_bytes ? bytes(row.peak_memory_bytes) : dash),
    },
  };
}

/** @param {Totals} totals */
export function runCount({ runs, continued_runs: continued }) {
  const title = "These began before the range. Only their part inside it counts.";
  return [number(runs), continued ? h("span.muted", { title }, ` + ${number(continued)} continued`) : ""];
}

/**
 * @param {Sampled[]} rows
 * @returns {Column<Sampled>[]}
 */
export function sampledColumns(rows) {
  const most = Math.max(...rows.map((row) => row.worker_seconds));
  const hint = "An estimate, sampled from the work queues";
  return [
    {
      title: "Sampled runs",
      type: "figure",
      sort: "sampled_runs",
      hint,
      cell: (row) => (row.sampled_runs ? estimate(number(Math.round(row.sampled_runs))) : dash),
    },
    {
      title: "Worker time",
      type: "figure",
      sort: "worker_seconds",
      hint,
      cell: ({ worker_seconds: seconds }) => (seconds ? meter(estimate(duration(seconds)), seconds / most) : dash),
    },
  ];
}

/**
 * @param {TaskTotal[]} rows
 * @returns {Column<TaskTotal>}
 */
export function taskLinkColumn(rows) {
  const nameOf = kindNamer(rows);
  /** @param {TaskTotal} task */
  const cell = (task) => {
    const href = hrefTo("tasks", { q: task.name, ...kindParams(task) });
    return h("span", { title: task.name }, link(href, taskTitle(task.name)), " ", h("span.muted", {}, nameOf(task)));
  };
  return { title: "Task", type: "name", cell };
}

/**
 * A task's name above where it is defined.
 * @param {{ name: string, role?: string, module?: string, path?: string }} task
 */
export function taskName({ name, role, module, path }) {
  const file = path?.split("/").slice(-2).join("/");
  const origin = [role, module !== name.split(" ")[0] && module, file].filter(Boolean).join(" · ");
  return [
    h("div.clip", { title: name }, taskTitle(name)),
    origin && h("div.origin.muted.small", { title: path }, origin),
  ];
}
