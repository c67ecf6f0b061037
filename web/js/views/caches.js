// The informer caches, as read from the operator's memory.

import { loadMarks } from "../chart/marks.js";
import { units } from "../chart/scale.js";
import { largestSeries } from "../chart/load-series.js";
import { timeChart } from "../chart/time-chart.js";
import { chartPoints } from "../chart/usage-charts.js";
import { h } from "../dom.js";
import { bytes, kindNamer, moment, number, percent, plural } from "../format.js";
import { csvButton, latestButton, searchBox } from "../parts/controls.js";
import { gapsOf } from "../parts/coverage.js";
import { empty, notRead } from "../parts/empty.js";
import { dash, firstRows, meter, table } from "../parts/table.js";
import { badge, card, estimate } from "../parts/text.js";
import { iso, momentOf, parseTime } from "../range.js";
import { hrefWith } from "../route.js";
/** @import { Mark } from "../chart/marks.js" */
/** @import { Span } from "../range.js" */
/** @import { Cache, CacheSample, List, Snapshot } from "../types.js" */
/** @import { Context, View } from "./index.js" */

/** How long a sample holds if none follows it. */
const holds = 300_000;

/** @type {View} */
export async function cachesView(context) {
  const { get, params, range } = context;
  const at = momentOf(params, range);
  /** @type {[Snapshot<Cache>, List<CacheSample>, Mark[]]} */
  const [caches, history, marks] = await Promise.all([
    get("caches", { at }),
    get("cache-history", { from: iso(range.from - holds), to: range.query.to, points: chartPoints }),
    loadMarks(context),
  ]);
  return {
    title: "Caches",
    body: [historyCard(context, history.items.toReversed(), marks), cachesCard(context, caches)],
  };
}

/**
 * Each sample holds until the next, unless that is so long that samples were missed.
 * @param {{ time: string }[]} samples Oldest first.
 * @param {Span} span
 */
export function sampleIntervals(samples, span) {
  const times = samples.map(({ time }) => Date.parse(time));
  // Over a long span, the samples have been thinned.
  const longest = Math.max(holds, (3 * (span.to - span.from)) / chartPoints);
  /** @param {number} time */
  const within = (time) => Math.min(Math.max(time, span.from), span.to);
  return times.map((from, i) => ({
    from: within(from),
    to: within(Math.min(times[i + 1] ?? Infinity, from + longest)),
  }));
}

/**
 * @param {Context} context
 * @param {CacheSample[]} samples
 * @param {Mark[]} marks
 */
function historyCard({ range, params, coverage }, samples, marks) {
  const caches = samples.flatMap(({ items }) => items);
  const kindName = kindNamer(caches);
  /** @param {Cache} cache */
  const nameOf = (cache) => (cache.kind ? kindName(cache) : cache.type);
  const names = [...new Set(caches.map(nameOf))].sort();
  if (!names.length) return null;
  const all = names.map((name) => ({
    name,
    values: samples.map(({ items }) => items.reduce((sum, c) => sum + (nameOf(c) === name ? c.bytes : 0), 0)),
  }));
  return card(
    { title: "Size over time", actions: h("span.muted.hint", {}, "Click to see that moment's caches.") },
    timeChart({
      label: "The largest caches over time",
      span: range,
      unit: units.bytes,
      intervals: sampleIntervals(samples, range),
      unrecorded: gapsOf(range, coverage),
      areas: largestSeries(all),
      marks: marks.filter(({ profile }) => !profile),
      selected: parseTime(params.at),
      momentHref: (time) => hrefWith({ at: iso(time) }),
    }),
  );
}

/**
 * @param {Context} context
 * @param {Snapshot<Cache>} caches
 */
function cachesCard(context, { time, items, next }) {
  const { params } = context;
  if (!time) return card({ title: "Caches", actions: latestButton(params) }, notRead(context, "caches"));
  const search = params.q?.toLowerCase() ?? "";
  const found = items.filter(({ kind, group, type }) => `${kind} ${group} ${type}`.toLowerCase().includes(search));
  const [rows, more] = firstRows(found);
  return card(
    {
      title: `Caches at ${moment(time)}`,
      note: `${next ? "the largest " : ""}${plural(items.length, "type")}`,
      actions: [latestButton(params), searchBox(params, "Filter by kind"), csvButton("caches", { at: time })],
    },
    rows.length
      ? [table(Object.values(cacheColumns(items)), rows), more]
      : empty(items.length ? "Nothing matches" : "No informer cache was found", ""),
  );
}

/** @param {Cache} cache */
function size(cache) {
  return cache.estimated ? estimate(bytes(cache.bytes)) : bytes(cache.bytes);
}

/**
 * @param {Cache[]} caches Largest first.
 * @returns {Record<string, import("../parts/table.js").Column<Cache>>}
 */
export function cacheColumns(caches) {
  /** @param {"managed_fields_bytes" | "last_applied_bytes"} field @returns {(cache: Cache) => import("../dom.js").Content} */
  const part = (field) => (cache) =>
    cache[field] && cache.bytes ? h("span", { title: bytes(cache[field]) }, percent(cache[field] / cache.bytes)) : dash;
  return {
    kind: { title: "Kind", type: "name", cell: kindCell },
    count: { title: "Objects", type: "figure", cell: (c) => (c.filling && !c.count ? dash : number(c.count)) },
    size: { title: "Size", type: "figure", cell: (c) => meter(size(c), c.bytes / caches[0].bytes) },
    managedFields: {
      title: "managedFields",
      type: "figure",
      hint: "Its part of the size",
      cell: part("managed_fields_bytes"),
    },
    lastApplied: {
      title: "Last-applied",
      type: "figure",
      hint: "The part of the size that is kubectl's last-applied annotation",
      cell: part("last_applied_bytes"),
    },
    namespaces: { title: "Largest namespaces", type: "name", cell: namespacesCell },
  };
}

/** @param {Cache} cache */
function kindCell(cache) {
  const origin = [cache.group, cache.kind && cache.type].filter(Boolean).join(" · ");
  return [
    h(
      "div.clip",
      {},
      cache.kind || cache.type,
      cache.filling && [" ", badge("Filling", "info")],
      cache.unhandled && [
        " ",
        h("span", { title: "No event handler listens to it, so only reads use it" }, badge("No handler")),
      ],
    ),
    h("div.origin.muted.small", { title: origin }, origin),
  ];
}

/** @param {Cache} cache */
function namespacesCell(cache) {
  const parts = (cache.namespaces ?? [])
    .filter(({ namespace }) => namespace)
    .map((part) => `${part.namespace} ${percent(part.bytes / (cache.bytes || 1))}`);
  return parts.length ? h("span", { title: parts.join("\n") }, parts.join(" · ")) : dash;
}
