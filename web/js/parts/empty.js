// An empty view says why it is empty, and what would fill it.

import { h } from "../dom.js";
import { words } from "../format.js";
import { hrefWith } from "../route.js";
import { link, prose } from "./text.js";
/** @import { Content } from "../dom.js" */
/** @import { Status } from "../types.js" */
/** @import { Context } from "../views/index.js" */

/** @type {Record<string, string>} */
const abilityTitles = {
  processes: "The operator's processes",
  "process-details": "Process details",
  cgroup: "Container usage and limits",
  logs: "The operator's log",
  "log-level": "Reconciles in the log",
  "pod-status": "Pod status",
  events: "Kubernetes Events",
  names: "Object names",
  pprof: "Go profiles",
  memory: "The operator's memory",
  "operator-metrics": "The operator's metrics",
  recording: "The recording",
  config: "Configuration",
  dashboard: "The dashboard's port",
  metrics: "The metrics port",
  traces: "Trace export",
};

/** @param {string} name */
export function abilityTitle(name) {
  return abilityTitles[name] ?? words(name);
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
  return Boolean(status.abilities?.some((ability) => ability.working && ability.name === name));
}

/**
 * Those of the named abilities that do not work.
 * @param {Status} status
 * @param {string[]} names
 */
export function missingAbilities(status, names) {
  return (status.abilities ?? []).filter((ability) => !ability.working && names.includes(ability.name));
}

/**
 * Says which of the named abilities are missing, and how to fix each.
 * @param {Status} status
 * @param {string[]} names
 */
export function blindSpots(status, names) {
  return missingAbilities(status, names).map(({ name, why, remedy }) =>
    h(
      "div.blind-spot",
      {},
      h("p", {}, h("strong", {}, `${abilityTitle(name)}: `), prose(why)),
      remedy && h("p.muted", {}, h("strong", {}, "How to fix: "), prose(remedy)),
    ),
  );
}

/**
 * Offers the whole recording, where the range is only a part of it.
 * @param {Context} context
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
    blindSpots(context.status, ["processes", "process-details", "logs", "log-level", "memory"]),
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
    blindSpots(status, ["processes", "memory"]),
  );
}

/** @param {Context} context */
export function noTasks(context) {
  return empty(
    "No tasks in this range",
    "Tasks are the steps of a reconcile that run as processes: Ansible tasks, Terraform commands, helm or git. " +
      "An operator that works in Go alone has none, and a CPU profile splits its cost instead.",
    blindSpots(context.status, ["processes", "process-details"]),
    widenRange(context),
  );
}

/** @param {Context} context */
export function noSamples(context) {
  return empty(
    "No samples in this range",
    "The profiler takes one each second while it runs.",
    blindSpots(context.status, ["processes", "recording"]),
    widenRange(context),
  );
}
