// What surrounds every view: who is watched, the tabs, the range, and any notice.

import { apiURL, Refused } from "../api.js";
import { byId, h } from "../dom.js";
import { capitalize, moment } from "../format.js";
import { icon } from "../parts/controls.js";
import { empty } from "../parts/empty.js";
import { command } from "../parts/text.js";
import { present } from "../range.js";
import { hrefTo } from "../route.js";
import { tabOf, tabs } from "../views/index.js";
import { conditionNotice, forwardCommand, identity, standbyNotice } from "./identity.js";
import { rangePicker } from "./range-picker.js";
import { toggleTheme } from "./theme.js";
/** @import { Range } from "../range.js" */
/** @import { Route } from "../route.js" */
/** @import { Status } from "../types.js" */
/** @import { Page } from "../views/index.js" */

/** @typedef {{ route: Route, status?: Status, range?: Range, page?: Page, lost: boolean }} Screen */

/** @param {Screen} screen */
export function shell({ route, status, range, page, lost }) {
  return [
    h("button.button.skip", { onclick: () => byId("main").focus() }, "Skip to the content"),
    h("header.masthead", {}, topRow(status), navigation(route, status)),
    lost && lostNotice(status),
    h(
      "main",
      { id: "main", tabindex: -1, key: `${route.view}/${route.id}`, "data-view": route.view },
      status && [conditionNotice(status), standbyNotice(status)],
      page && [
        h(
          "div.page-head",
          {},
          h("div.page-title", {}, h("h1", {}, page.title), page.subtitle && h("p.muted", {}, page.subtitle)),
          page.actions ? h("div.toolbar", {}, page.actions) : status && range && rangePicker(range, status),
        ),
        page.body,
      ],
    ),
  ];
}

/** @param {Status | undefined} status */
function topRow(status) {
  return h(
    "div.top-row",
    {},
    h("a.brand", { href: hrefTo("overview") }, h("img", { src: "icon.svg", alt: "" }), "operator-profiler"),
    status ? identity(status) : h("div.identity"),
    h("a.button.quiet", { href: apiURL("recording"), download: true }, icon("download"), "Download recording"),
    h(
      "button.button.quiet",
      { onclick: toggleTheme, title: "Light or dark", "aria-label": "Switch between light and dark" },
      icon("theme"),
    ),
  );
}

/**
 * @param {Route} route
 * @param {Status | undefined} status
 */
function navigation(route, status) {
  const missing = status?.abilities?.filter((ability) => !ability.working && !ability.optional).length ?? 0;
  const links = tabs.map((tab) =>
    h(
      "a",
      { href: hrefTo(tab), "aria-current": tab === tabOf(route) && "page" },
      capitalize(tab),
      tab === "status" && missing > 0 && h("span.count", { title: "Abilities that are off" }, `${missing} off`),
    ),
  );
  return h("nav.tabs", { "aria-label": "Views" }, links);
}

/** @param {Status | undefined} status */
function lostNotice(status) {
  const forward = forwardCommand(status);
  return h(
    "div.notice.critical.lost",
    { role: "alert" },
    h(
      "p",
      {},
      h("strong", {}, "The connection to the profiler is lost."),
      status && ` This is how things stood at ${moment(present(status))}.`,
      " The page resumes by itself once the profiler answers.",
      forward && " If the port-forward has dropped, start it again:",
    ),
    forward && command(forward),
  );
}

/**
 * @param {unknown} error
 * @returns {Page}
 */
export function failurePage(error) {
  const cause = capitalize(error instanceof Error ? error.message : String(error));
  const back = h("a", { href: "#/overview" }, "Go to the overview");
  if (error instanceof Refused && error.status === 404) {
    const why =
      "Old records make room for new ones, and a pod's recording goes with it unless it is on a volume claim.";
    return { title: "Not found", actions: [], body: empty("This record is not in the recording", why, back) };
  }
  return { title: "This view cannot be shown", actions: [], body: empty(cause, "", back) };
}
