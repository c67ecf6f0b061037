// The informer caches, as read from the operator's memory.

import { loadMarks } from "../chart/marks.js";
import { units } from "../chart/scale.js";
import { largestSeries } from "../chart/scrapes.js";
import { timeChart } from "../chart/time-chart.js";
import { chartPoints } from "../chart/usage-charts.js";
import { h } from "../dom.js";
import { bytes, moment, number, percent, plural } from "../format.js";
import { csvButton, latestButton, searchBox } from "../parts/controls.js";
import { empty, notRead } from "../parts/empty.js";
import { dash, firstRows, meter, table } from "../parts/table.js";
import { badge, card, estimate } from "../parts/text.js";
import { iso, parseTime } from "../range.js";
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
  const at = parseTime(params.at) ? params.at : range.query.to;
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

/** @param {Cache} cache */
function cacheName({ kind, type }) {
  return kind || type;
}

/**
 * @param {Context} context
 * @param {CacheSample[]} samples
 * @param {Mark[]} marks
 */
function historyCard({ range, params }, samples, marks) {
  const names = [...new Set(samples.flatMap(({ items }) => items.map(cacheName)))].sort();
  if (!names.length) return null;
  const all = names.map((name) => ({
    name,
    values: samples.map(({ items }) => items.reduce((sum, c) => sum + (cacheName(c) === name ? c.bytes : 0), 0)),
  }));
  return card(
    { title: "Size over time", actions: h("span.muted.hint", {}, "Click to see that moment's caches.") },
    timeChart({
      label: "The largest caches over time",
      span: range,
      unit: units.bytes,
      intervals: sampleIntervals(samples, range),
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
function cachesCard(context, { time, items }) {
  const { params } = context;
  if (!time) return card({ title: "Caches", actions: latestButton(params) }, notRead(context, "caches"));
  const total = items.reduce((sum, cache) => sum + cache.bytes, 0);
  const search = params.q?.toLowerCase() ?? "";
  const found = items.filter(({ kind, group, type }) => `${kind} ${group} ${type}`.toLowerCase().includes(search));
  const [rows, more] = firstRows(found);
  return card(
    {
      title: `Caches at ${moment(time)}`,
      note: [plural(items.length, "type"), ", ", size({ bytes: total, estimated: items.some((c) => c.estimated) })],
      actions: [latestButton(params), searchBox(params, "Filter by kind"), csvButton("caches", { at: time })],
    },
    rows.length
      ? [cacheTable(rows, total), more]
      : empty(items.length ? "Nothing matches" : "No informer cache was found", ""),
  );
}

/** @param {{ bytes: number, estimated: boolean }} cache */
function size(cache) {
  return cache.estimated ? estimate(bytes(cache.bytes)) : bytes(cache.bytes);
}

/**
 * @param {Cache[]} caches
 * @param {number} total
 */
function cacheTable(caches, total) {
  /** @param {"managed_fields_bytes" | "last_applied_bytes"} field @returns {(cache: Cache) => import("../dom.js").Content} */
  const part = (field) => (cache) =>
    cache[field] && cache.bytes ? h("span", { title: bytes(cache[field]) }, percent(cache[field] / cache.bytes)) : dash;
  return table(
    [
      { title: "Kind", type: "name", cell: kindCell },
      { title: "Objects", type: "figure", cell: (c) => (c.filling && !c.count ? dash : number(c.count)) },
      { title: "Size", type: "figure", cell: (c) => meter(size(c), c.bytes / total) },
      { title: "managedFields", type: "figure", hint: "Its part of the size", cell: part("managed_fields_bytes") },
      {
        title: "Last-applied",
        type: "figure",
        hint: "The part of the size that is kubectl's last-applied annotation",
        cell: part("last_applied_bytes"),
      },
      { title: "Largest namespaces", type: "name", cell: namespacesCell },
    ],
    caches,
  );
}

/** @param {Cache} cache */
function kindCell(cache) {
  const origin = [cache.group, cache.kind && cache.type].filter(Boolean).join(" · ");
  return [
    h(
      "div.clip",
      {},
      cacheName(cache),
      cache.filling && [" ", badge("Filling", "info")],
      cache.unhandled && [" ", h("span", { title: "No controller watches it" }, badge("Only read"))],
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
