// One capture: its summary, and pprof's own pages for it.

import { apiURL } from "../api.js";
import { h } from "../dom.js";
import { capitalize, moment, words } from "../format.js";
import { captureSummary } from "../parts/capture-summary.js";
import { captureProgress, captureTotal, heapAge, profiles, sources } from "../parts/captures.js";
import { filterChips, icon, menu, setting } from "../parts/controls.js";
import { sourceNotes, empty } from "../parts/empty.js";
import { recordPath, withQuery } from "../route.js";
/** @import { Capture, List } from "../types.js" */
/** @import { Context, View } from "./index.js" */

/** @type {View} */
export async function profileView(context) {
  const { get, id, now, status } = context;
  const path = recordPath("captures", id);
  /** @type {Capture} */
  const capture = await get(path);
  const page = {
    title: `${profiles[capture.profile].name} profile`,
    under: capture.profile === "cpu" ? "cpu" : undefined,
  };
  const subtitle = `${moment(capture.time)} · ${words(capture.trigger)} · from the operator's ${sources[capture.source]}`;

  if (capture.state === "running") {
    const body = empty("The capture is under way", "It opens here when it is done.", captureProgress(capture, now));
    return { ...page, subtitle, state: "pending", body: h("div.card", {}, body) };
  }
  if (capture.state === "failed") {
    const body = empty("The capture failed", capitalize(capture.error ?? ""), sourceNotes(status, [capture.source]));
    return { ...page, subtitle, state: "final", body: h("div.card", {}, body) };
  }
  if (!capture.total) {
    const why =
      capture.profile === "cpu"
        ? "The operator's own process used too little CPU while it was sampled."
        : "The profile is empty.";
    return { ...page, subtitle, state: "final", body: h("div.card", {}, empty("No samples", why)) };
  }

  /** @type {List<Capture>} */
  const all = await get("captures", { profile: capture.profile, limit: 100 });
  const others = all.items.filter((other) => other.state === "done" && other.id !== id);
  const [leading, ...details] = captureSummary(capture);
  return {
    ...page,
    subtitle: [subtitle, captureTotal(capture), heapAge(capture)].filter(Boolean).join(" · "),
    actions: h(
      "a.button",
      { href: apiURL(`${path}/pprof`), download: true },
      icon("download"),
      "Download for go tool pprof",
    ),
    state: "final",
    body: [leading, pprofCard(context, capture, others), details],
  };
}

/**
 * @param {Context} context
 * @param {Capture} capture
 * @param {Capture[]} others Those that it can be compared with.
 */
function pprofCard({ params }, capture, others) {
  const page = setting(params, "page", "Show as", { flamegraph: "Flame graph", top: "Top", peek: "Callers" });
  const base = params.base ? `/${recordPath("diff", params.base)}` : "";
  const focus = params.focus && params.focus.replace(/[^\w]/g, "\\$&");
  const src = withQuery(`${recordPath("pprof", capture.id)}${base}/${page.value}`, { f: focus });

  /** @type {[string, string][]} */
  const bases = others.map((other) => [
    other.id,
    `${moment(other.time)} · ${words(other.trigger)} · ${sources[other.source]} · ${captureTotal(other)}`,
  ]);
  if (capture.baseline && !others.some(({ id }) => id === capture.baseline))
    bases.push([capture.baseline, "The baseline"]);
  return h(
    "section.card",
    { "aria-label": "pprof" },
    h(
      "header.toolbar",
      {},
      page.control,
      bases.length > 0 && menu(params, "base", "Compare with", [["", "Compare with…"], ...bases]),
      filterChips(params, "focus"),
      h("a.end", { href: src, target: "_blank" }, "Open in a new tab"),
    ),
    capture.pruned
      ? h(
          "p.muted.footnote",
          {},
          `The profile was pruned to fit the sidecar's memory. Its smallest stacks, ${profiles[capture.profile].amount(capture.pruned)} in all, are under "(pruned)".`,
        )
      : null,
    // A frame that changed its address would add a step to the back button's history.
    h("iframe.pprof", { src, key: src, title: "pprof's view of the profile" }),
  );
}
