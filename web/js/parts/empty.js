// An empty view says why it is empty, and what would fill it.

import { h } from "../dom.js";
import { words } from "../format.js";
import { hrefWith } from "../route.js";
import { link, prose } from "./text.js";
/** @import { Content } from "../dom.js" */
/** @import { Status } from "../types.js" */
/** @import { Context } from "../views/index.js" */

/** @type {Record<string, string>} */
const sourceTitles = {
  processes: "The operator's processes",
  "process-details": "Process details",
  cgroup: "Container usage and limits",
  logs: "The operator's log",
  "log-level": "Reconciles in the log",
  "pod-status": "Pod status",
  events: "Kubernetes Events",
  names: "Object names",
  pprof: "The pprof port",
  memory: "The operator's memory",
  "operator-metrics": "The operator's metrics",
  recording: "The recording",
  config: "Configuration",
  dashboard: "The dashboard's port",
  metrics: "The metrics port",
  traces: "Trace export",
  upload: "Upload to the bucket",
};

/** @param {string} name */
export function sourceTitle(name) {
  return sourceTitles[name] ?? words(name);
}

/**
 * @param {string} title
 * @param {string} explanation
 * @param {Content[]} more
 */
export function empty(title, explanation, ...more) {
  return h("div.empty", {}, h("h3", {}, title), explanation && h("p.muted", {}, prose(explanation)), more);
}

/**
 * @param {Status} status
 * @param {string} name
 */
export function works(status, name) {
  return Boolean(status.abilities?.some((source) => source.working && source.name === name));
}

/**
 * Whether the recording has any record of a list, such as "tasks".
 * @param {Status} status
 * @param {string} list
 */
export function recordingHas(status, list) {
  return Boolean(status.contains?.includes(list));
}

/**
 * Those of the named data sources that do not work.
 * @param {Status} status
 * @param {string[]} names
 */
export function unavailableSources(status, names) {
  return (status.abilities ?? []).filter((source) => !source.working && names.includes(source.name));
}

/**
 * Says which of the named data sources are unavailable, and how to fix each.
 * @param {Status} status
 * @param {string[]} names
 */
export function sourceNotes(status, names) {
  return unavailableSources(status, names).map(({ name, why, remedy }) =>
    h(
      "div.source-note",
      {},
      h("p", {}, h("strong", {}, `${sourceTitle(name)}: `), prose(why)),
      remedy && h("p.muted", {}, h("strong", {}, "How to fix: "), prose(remedy)),
    ),
  );
}

/**
 * Offers the whole recording, where the range is only a part of it.
 * @param {Pick<Context, "range" | "status">} context
 */
export function widenRange({ range, status }) {
  const whole = range.from <= Date.parse(status.recorded.from ?? "") && !range.query.to;
  if (whole || !status.recorded.from) return null;
  return link(hrefWith({ range: "all", from: undefined, to: undefined }), "Look at the whole recording");
}

/** @param {Context} context */
export function noReconciles(context) {
  return empty(
    "No reconciles in this range",
    "A reconcile appears when the operator logs one, or starts a process for one.",
    sourceNotes(context.status, ["processes", "process-details", "logs", "log-level", "memory"]),
    widenRange(context),
  );
}

/**
 * @param {Context} context
 * @param {string} what
 */
export function notRead({ status }, what) {
  return empty(
    `No ${what} were recorded at this moment`,
    "They are read from a Go operator's memory while it runs.",
    sourceNotes(status, ["processes", "memory"]),
  );
}

/** @param {Context} context */
export function noTasks(context) {
  return empty(
    "No tasks in this range",
    "Tasks are the steps of a reconcile that run as processes: Ansible tasks, Terraform commands, helm or git. " +
      "An operator that works in Go alone has none, and a CPU profile splits its cost instead.",
    sourceNotes(context.status, ["processes", "process-details"]),
    widenRange(context),
  );
}

/** @param {Context} context */
export function noSamples(context) {
  return empty(
    "No samples in this range",
    "The profiler takes one each second while it runs.",
    sourceNotes(context.status, ["processes", "recording"]),
  );
}

/** @param {Context} context */
export function noMetrics(context) {
  return empty(
    "No metrics from the operator in this range",
    "Its workers, queues, goroutines and API requests come from its own `/metrics`, at any log level.",
    sourceNotes(context.status, ["operator-metrics"]),
    widenRange(context),
  );
}
