import { post } from "../api.js";
import { h } from "../dom.js";
import { capitalize } from "../format.js";
import { captureHref, captureTable, profiles } from "../parts/captures.js";
import { blindSpots, empty, missingAbilities, works } from "../parts/empty.js";
import { pageQuery, pager } from "../parts/table.js";
import { card, link, prose } from "../parts/text.js";
import { currentRoute, go, hrefTo } from "../route.js";
/** @import { Capture, List } from "../types.js" */
/** @import { Context, View } from "./index.js" */

/** @type {{ pending?: string, error?: string }} The user's last request for a capture. */
let request = {};

/** @type {View} */
export async function profilesView(context) {
  const { get, params, range, status, now } = context;
  /** @type {List<Capture>} */
  const list = await get("captures", { ...range.query, ...pageQuery(params) });
  const none = empty(
    range.query.from || range.query.to ? "No captures in this range" : "No captures yet",
    "The profiler takes a baseline once the operator has settled, and more when its CPU or memory climbs.",
    blindSpots(status, ["pprof", "memory"]),
    link(hrefTo("status"), "See the rules"),
  );
  return {
    title: "Profiles",
    state: list.items.some((capture) => capture.state === "running") ? "busy" : undefined,
    body: card(
      { title: "Captures", actions: status.mode !== "view" && captureButtons(context) },
      request.error && h("div.notice.critical", { role: "alert" }, prose(request.error)),
      list.items.length ? [captureTable(list.items, now), blindSpots(status, ["pprof"])] : none,
      pager(params, list),
    ),
  };
}

/** @param {Context} context */
function captureButtons({ update, status }) {
  /** @param {string} profile */
  const capture = async (profile) => {
    request = { pending: profile };
    update();
    try {
      const taken = await post("captures", { profile });
      request = {};
      if (currentRoute().view === "profiles") go(captureHref(taken));
    } catch (error) {
      request = { error: capitalize(error instanceof Error ? error.message : String(error)) };
      update();
    }
  };
  // Memory holds a heap profile and goroutines, but no CPU profile.
  const memoryOnly = works(status, "memory") && missingAbilities(status, ["pprof"]).length > 0;
  return [
    request.pending && h("progress", { "aria-label": "Capturing" }),
    h("span.muted", {}, "Capture now"),
    Object.entries(profiles).map(([profile, { name }]) => {
      const title = memoryOnly && profile === "cpu" && "A CPU profile needs the operator's pprof port";
      return h(
        "button.button",
        { onclick: () => capture(profile), disabled: Boolean(request.pending || title), title },
        name,
      );
    }),
  ];
}
