import { post, Unreachable } from "../api.js";
import { h } from "../dom.js";
import { capitalize } from "../format.js";
import { captureHref, captureTable, profiles } from "../parts/captures.js";
import { filterChips } from "../parts/controls.js";
import { sourceNotes, empty, unavailableSources, works } from "../parts/empty.js";
import { pageQuery, pager } from "../parts/table.js";
import { card, link, prose } from "../parts/text.js";
import { currentRoute, go, hrefTo } from "../route.js";
/** @import { Capture, List } from "../types.js" */
/** @import { Context, View } from "./index.js" */

/** @type {{ pending?: string, error?: string, failedAt?: number }} The user's last request for a capture. */
let request = {};

/** The reason that a capture failed is shown for this long, or until the user moves on. */
const errorShown = 20_000;

/** @type {View} */
export async function profilesView(context) {
  const { get, params, range, status, now } = context;
  /** @type {List<Capture>} */
  const list = await get("captures", { ...range.query, profile: params.profile, ...pageQuery(params) });
  if (performance.now() - (request.failedAt ?? Infinity) > errorShown) request = {};
  const none = empty(
    range.query.from || range.query.to ? "No captures in this range" : "No captures yet",
    "The profiler takes a baseline once the operator has settled, and more when its CPU or memory climbs.",
    sourceNotes(status, ["pprof", "memory"]),
    link(hrefTo("status"), "See the rules"),
  );
  return {
    title: "Profiles",
    state: list.items.some((capture) => capture.state === "running") ? "pending" : undefined,
    body: card(
      {
        title: "Captures",
        actions: [filterChips(params, "profile"), status.mode !== "view" && captureButtons(context)],
      },
      request.error && h("div.notice.critical", { role: "alert" }, prose(request.error)),
      list.items.length ? [captureTable(list.items, now), sourceNotes(status, ["pprof"])] : none,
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
      // A lost connection has a notice of its own, which goes when it is back.
      const reason = capitalize(error instanceof Error ? error.message : String(error));
      request = error instanceof Unreachable ? {} : { error: reason, failedAt: performance.now() };
      addEventListener("hashchange", () => (request = {}), { once: true });
      update();
    }
  };
  // Memory holds a heap profile and goroutines, but no CPU profile.
  const memoryOnly = works(status, "memory") && unavailableSources(status, ["pprof"]).length > 0;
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
