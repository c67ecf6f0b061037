// What a capture shows, as cards. A name in them narrows pprof's page to the stacks that hold it.

import { h } from "../dom.js";
import { bytes, moment, number, percent, shortFunction } from "../format.js";
import { hrefWith } from "../route.js";
import { captureHref, captureTotal, heapAge, profiles } from "./captures.js";
import { meter, summaryRows, table } from "./table.js";
import { card, columns, link } from "./text.js";
/** @import { Content } from "../dom.js" */
/** @import { Capture, GoroutineGroup, Share } from "../types.js" */

const unnamedType = "(unnamed)";

/**
 * @param {Capture} capture
 * @returns {Content[]} First what belongs above the flame graph, then the rest.
 */
export function captureSummary(capture) {
  const { top, growth, baseline, reconcilers, goroutines } = capture;
  const diff = link(hrefWith({ base: baseline }), "Show the difference");
  return [
    columns(cachedTypes(capture), shares(capture, { title: "CPU by reconciler" }, reconcilers)),
    goroutines && card({ title: "What the goroutines wait for" }, goroutineTable(goroutines)),
    columns(
      shares(capture, { title: "Top functions" }, top),
      shares(capture, { title: "Growth since the baseline", actions: diff }, growth),
    ),
  ];
}

/**
 * The top of the newest profile of a sort in the range, for a summary.
 * @param {import("../views/index.js").Context} context
 * @param {Capture["profile"]} profile
 */
export async function latestProfileCard({ get, range }, profile) {
  /** @type {import("../types.js").List<Capture>} */
  const { items } = await get("captures", { ...range.query, profile, limit: 10 });
  const capture = items.find(({ state, total }) => state === "done" && total > 0);
  if (!capture) return null;
  const head = {
    title: `Latest ${profile === "cpu" ? "CPU" : profile} profile`,
    note: [moment(capture.time), captureTotal(capture), heapAge(capture)].filter(Boolean).join(" · "),
    actions: link(captureHref(capture), "Flame graph"),
  };
  /** @param {string} name */
  const label = (name) => h("a", { href: captureHref(capture, { focus: name }), title: name }, shortFunction(name));
  return shares(capture, head, capture.top?.slice(0, summaryRows), "Function", label);
}

/** @param {Capture} capture */
function cachedTypes(capture) {
  const types = (capture.cached_types ?? []).map(({ type, bytes: value }) => ({ name: type, value }));
  const listing = capture.list_bytes
    ? `and ${bytes(capture.list_bytes)} in LIST responses that are still being read`
    : "";
  const head = { title: "Heap by cached type", note: listing };
  if (!types.length) return listing && card(head);
  return shares(capture, head, types.slice(0, 8), "Type", (name) =>
    name === unnamedType ? "Custom kinds and unstructured objects" : link(hrefWith({ focus: `(*${name})` }), name),
  );
}

/** @param {string} name */
function functionLink(name) {
  return h("a", { href: hrefWith({ focus: name }), title: name }, shortFunction(name));
}

/**
 * @param {Capture} capture
 * @param {Parameters<typeof card>[0]} head
 * @param {Share[] | undefined} rows
 * @param {string} [subject]
 * @param {(name: string) => Content} [label]
 */
function shares({ profile, total }, head, rows, subject = "Function", label = functionLink) {
  if (!rows?.length) return null;
  const { amount } = profiles[profile];
  return card(
    head,
    table(
      [
        { title: subject, type: "name", cell: ({ name }) => label(name) },
        { title: "Amount", type: "figure", cell: ({ value }) => amount(value) },
        {
          title: "Of the total",
          type: "figure",
          cell: ({ value }) => meter(percent(value / (total || 1)), value / total),
        },
      ],
      rows,
    ),
  );
}

/**
 * A function, which opens into the stack.
 * @param {GoroutineGroup} group
 */
export function goroutinePlace({ caller, reconciler, stack }) {
  const within = reconciler && reconciler !== caller && h("span.muted", {}, ` in ${shortFunction(reconciler)}`);
  return h("details", {}, h("summary", {}, shortFunction(caller), within), h("pre.stack", {}, stack?.join("\n")));
}

/** @param {GoroutineGroup[]} groups */
function goroutineTable(groups) {
  return table(
    [
      { title: "Goroutines", type: "figure", cell: ({ count }) => number(count) },
      { title: "Waiting for", cell: (group) => group.waits_for },
      { title: "Where", type: "text", cell: goroutinePlace },
    ],
    groups,
  );
}
