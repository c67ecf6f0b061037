import { h } from "../dom.js";
import { bytes, duration, moment, number, percent, plural, shortFunction, words } from "../format.js";
import { hrefTo, recordPath } from "../route.js";
import { table } from "./table.js";
import { badge, link } from "./text.js";
/** @import { Capture } from "../types.js" */

/** @type {Record<Capture["profile"], { name: string, amount: (value: number) => string }>} */
export const profiles = {
  heap: { name: "Heap", amount: bytes },
  cpu: { name: "CPU", amount: (nanoseconds) => duration(nanoseconds / 1e9) },
  goroutine: { name: "Goroutine", amount: number },
};

/**
 * @param {Capture} capture
 * @param {import("../route.js").Params} [params]
 */
export function captureHref({ id }, params) {
  return hrefTo(recordPath("profiles", id), params);
}

/** @type {Record<Capture["source"], string>} */
export const sources = { pprof: "pprof port", memory: "memory" };

/**
 * A heap profile is as old as a past collection, unless one was forced for it.
 * @param {Capture} capture
 */
export function heapAge({ profile, forced_gc, age_seconds }) {
  if (profile !== "heap") return "";
  if (forced_gc) return "after a forced collection";
  return age_seconds ? `shows the heap ${duration(age_seconds)} earlier` : "shows the heap at an earlier collection";
}

/** @param {Capture} capture */
export function captureTotal({ profile, total }) {
  return profile === "goroutine" ? plural(total, "goroutine") : profiles[profile].amount(total);
}

/**
 * How far a running capture has come. Only a CPU profile knows how long it will take.
 * @param {Capture} capture
 * @param {number} now
 */
export function captureProgress({ time, duration_seconds: seconds }, now) {
  if (!seconds) return h("span.progress", {}, h("progress", { "aria-label": "Capturing" }), "Capturing…");
  const done = Math.min(seconds, Math.max(0, (now - Date.parse(time)) / 1000));
  return h(
    "span.progress",
    {},
    h("progress", { max: seconds, value: done, "aria-label": "Capturing" }),
    `Sampling: ${Math.round(done)} of ${duration(seconds)}`,
  );
}

/**
 * The one thing that a capture shows most.
 * @param {Capture} capture
 */
function headline({ total, cached_types, reconcilers, goroutines, top }) {
  if (!total) return "No samples";
  const [cached] = cached_types ?? [];
  if (cached && cached.bytes > total / 5) return `${percent(cached.bytes / total)} in cached ${cached.type} objects`;
  const [group] = goroutines ?? [];
  if (group && group.count < total / 3) return "No group stands out";
  if (group) return `${number(group.count)} in ${shortFunction(group.caller)}, waiting for: ${group.waits_for}`;
  const [share] = reconcilers ?? top ?? [];
  return share && `${percent(share.value / total)} in ${shortFunction(share.name)}`;
}

/**
 * @param {Capture} capture
 * @param {number} now
 */
function outcome(capture, now) {
  if (capture.state === "running") return captureProgress(capture, now);
  if (capture.state === "failed")
    return h("span", { title: capture.error }, badge("Failed", "critical"), " ", capture.error);
  return headline(capture);
}

/**
 * @param {Capture[]} captures
 * @param {number} now
 */
export function captureTable(captures, now) {
  return table(
    [
      { title: "Profile", cell: (c) => link(captureHref(c), `${profiles[c.profile].name} profile`) },
      { title: "Taken", cell: (c) => moment(c.time) },
      { title: "Trigger", cell: (c) => words(c.trigger) },
      {
        title: "From",
        cell: (c) => [
          sources[c.source],
          c.age_seconds ? h("span.muted", { title: heapAge(c) }, `, ${duration(c.age_seconds)} old`) : "",
        ],
      },
      { title: "Total", type: "figure", cell: (c) => c.state === "done" && captureTotal(c) },
      { title: "What it shows", type: "name", cell: (c) => outcome(c, now) },
    ],
    captures,
  );
}
