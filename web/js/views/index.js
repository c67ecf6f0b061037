// The views, by the first part of their address.

import { h } from "../dom.js";
import { empty } from "../parts/empty.js";
import { cachesView } from "./caches.js";
import { cpuView } from "./cpu.js";
import { findingsView } from "./findings.js";
import { incidentView } from "./incident.js";
import { incidentsView } from "./incidents.js";
import { memoryView } from "./memory.js";
import { objectView } from "./object.js";
import { operatorView } from "./operator.js";
import { overviewView } from "./overview.js";
import { processesView } from "./processes.js";
import { profileView } from "./profile.js";
import { profilesView } from "./profiles.js";
import { queuesView } from "./queues.js";
import { reconcileView } from "./reconcile.js";
import { signalsView } from "./signals.js";
import { statusView } from "./status.js";
import { timelineView } from "./timeline.js";
import { kindsView, objectsView, tasksView } from "./totals.js";
/** @import { Content } from "../dom.js" */
/** @import { Range } from "../range.js" */
/** @import { Params, Route } from "../route.js" */
/** @import { Coverage, Status } from "../types.js" */

/**
 * @typedef {object} ContextFields
 * @property {Status} status
 * @property {Range} range
 * @property {Coverage} [coverage] The parts of the range that were recorded.
 * @property {number} now The present, by the profiler's clock.
 * @property {(path: string, params?: Params) => Promise<any>} get Asks the API, until the user moves on.
 * @property {() => void} update Draws the view again.
 */
/** @typedef {Route & ContextFields} Context */

/**
 * @typedef {object} Page
 * @property {string} title
 * @property {Content} [subtitle]
 * @property {Content} [actions] Takes the range picker's place, on a page that has no range.
 * @property {Content} body
 * @property {string} [under] The view to mark in the navigation, if the address does not decide it.
 * @property {"pending" | "final"} [state] A pending page is updated even while paused, and a final one never.
 */
/** @typedef {(context: Context) => Promise<Page>} View */

/**
 * `whole` marks lists of rare records, which begin on the whole recording. A `timeless` view has no range.
 * @type {Map<string, { list?: View, record?: View, whole?: boolean, timeless?: boolean }>}
 */
const views = new Map([
  ["overview", { list: overviewView }],
  ["findings", { list: findingsView, whole: true }],
  ["cpu", { list: cpuView }],
  ["objects", { list: objectsView }],
  ["kinds", { list: kindsView }],
  ["object", { list: objectView }],
  ["tasks", { list: tasksView }],
  ["timeline", { list: timelineView }],
  ["reconciles", { record: reconcileView }],
  ["queues", { list: queuesView }],
  ["operator", { list: operatorView }],
  ["memory", { list: memoryView }],
  ["caches", { list: cachesView }],
  ["processes", { list: processesView }],
  ["profiles", { list: profilesView, record: profileView, whole: true }],
  ["incidents", { list: incidentsView, record: incidentView, whole: true }],
  ["signals", { list: signalsView }],
  ["status", { list: statusView, timeless: true }],
]);

/** @param {Route} route */
export function hasRange({ view, id }) {
  const { list, timeless } = views.get(view) ?? {};
  return Boolean(list && !id && !timeless);
}

/** @param {Route} route */
export function viewFor({ view, id }) {
  return views.get(view)?.[id ? "record" : "list"] ?? unknownView;
}

/** @param {Route} route */
export function beginsOnWholeRecording({ view }) {
  return views.get(view)?.whole;
}

/** @type {View} */
async function unknownView() {
  const body = empty("The dashboard has no such page", "", h("a", { href: "#/overview" }, "Go to the overview"));
  return { title: "Not found", body, state: "final" };
}
