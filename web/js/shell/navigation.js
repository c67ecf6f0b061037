// The tabs: one for each question that a user comes with, and under it the views that go into detail.

import { h } from "../dom.js";
import { recordingHas, works } from "../parts/empty.js";
import { hrefTo } from "../route.js";
/** @import { Status } from "../types.js" */

/**
 * @typedef {object} Entry
 * @property {string} view
 * @property {string} label
 * @property {string[]} [also] The views that have no entry of their own, and belong to this one.
 * @property {(status: Status) => boolean} [filled] Whether this operator gives it anything to show.
 */

/** @param {string[]} lists */
const withAny =
  (...lists) =>
  (/** @type {Status} */ status) =>
    lists.some((list) => recordingHas(status, list));

/** @param {Status} status */
const withProfiles = (status) =>
  recordingHas(status, "captures") || (status.mode !== "view" && (works(status, "memory") || works(status, "pprof")));

/** @type {{ label: string, question: string, entries: Entry[] }[]} */
const tabs = [
  {
    label: "Overview",
    question: "What is wrong?",
    entries: [{ view: "overview", label: "Summary", also: ["findings"] }],
  },
  {
    label: "CPU",
    question: "What costs CPU?",
    entries: [
      { view: "cpu", label: "Summary" },
      { view: "objects", label: "Objects", also: ["kinds", "object"], filled: withAny("reconciles", "queues") },
      { view: "tasks", label: "Tasks", filled: withAny("tasks") },
      { view: "timeline", label: "Timeline", also: ["reconciles"], filled: withAny("reconciles") },
      { view: "queues", label: "Queues", filled: withAny("queues") },
      { view: "operator", label: "Metrics" },
    ],
  },
  {
    label: "Memory",
    question: "What holds memory?",
    entries: [
      { view: "memory", label: "Summary" },
      { view: "caches", label: "Caches", filled: withAny("caches") },
      { view: "processes", label: "Processes" },
      { view: "profiles", label: "Profiles", filled: withProfiles },
    ],
  },
  {
    label: "Incidents",
    question: "Why did it stop?",
    entries: [
      { view: "incidents", label: "Post-mortems" },
      { view: "signals", label: "Signals" },
    ],
  },
];

/**
 * @param {string} view The current one.
 * @param {Status | undefined} status
 */
export function navigation(view, status) {
  /** @param {Entry} entry */
  const isCurrent = (entry) => entry.view === view || Boolean(entry.also?.includes(view));
  const current = tabs.find(({ entries }) => entries.some(isCurrent));
  const details =
    current?.entries.filter((entry) => isCurrent(entry) || !entry.filled || (status && entry.filled(status))) ?? [];
  const off = status?.abilities?.filter(({ working, optional }) => !working && !optional).length ?? 0;
  return [
    h(
      "nav.tabs",
      { "aria-label": "Questions" },
      tabs.map((tab) =>
        h(
          "a",
          { href: hrefTo(tab.entries[0].view), "aria-current": tab === current && "true" },
          h("strong", {}, tab.label),
          h("span.question", {}, tab.question),
        ),
      ),
      h(
        "a.end",
        { href: hrefTo("status"), "aria-current": view === "status" && "true" },
        h("strong", {}, "Status", off > 0 && h("span.count", { title: "Unavailable data sources" }, String(off))),
        h("span.question", {}, "What is monitored?"),
      ),
    ),
    details.length > 1 &&
      h(
        "div.subtab-bar",
        {},
        h(
          "nav.subtabs",
          { "aria-label": current?.label },
          details.map((entry) =>
            h("a", { href: hrefTo(entry.view), "aria-current": isCurrent(entry) && "page" }, entry.label),
          ),
        ),
      ),
  ];
}
