// What surrounds every view: who is watched, the tabs, the range, and any notice.

import { APIError, apiURL } from "../api.js";
import { byId, h } from "../dom.js";
import { capitalize } from "../format.js";
import { icon } from "../parts/controls.js";
import { empty } from "../parts/empty.js";
import { hrefTo } from "../route.js";
import { identity } from "./identity.js";
import { navigation } from "./navigation.js";
import { conditionNotice, coverageNotice, interruptionNotice, serverNotes, standbyNotice } from "./notices.js";
import { rangePicker } from "./range-picker.js";
import { toggleTheme } from "./theme.js";
/** @import { Range } from "../range.js" */
/** @import { Route } from "../route.js" */
/** @import { Coverage, Status } from "../types.js" */
/** @import { Page } from "../views/index.js" */

/**
 * @typedef {object} Screen
 * @property {Route} route
 * @property {Status} [status]
 * @property {Range} [range]
 * @property {Coverage} [coverage] Set on a view that follows the range.
 * @property {Page} [page]
 * @property {string[]} [notes] What the profiler left out of its answers.
 * @property {Error} [interrupted] Why the rest is from an earlier update.
 */

/** @param {Screen} screen */
export function shell({ route, status, range, coverage, page, notes, interrupted }) {
  const ranged = status && range && coverage;
  return [
    h("button.button.skip", { onclick: () => byId("main").focus() }, "Skip to the content"),
    h("header.masthead", {}, topRow(status, range), navigation(page?.under ?? route.view, status)),
    interrupted && interruptionNotice(interrupted, status),
    h(
      "main",
      { id: "main", tabindex: -1, key: `${route.view}/${route.id}`, "data-view": route.view },
      status && [conditionNotice(status, ranged && range), standbyNotice(status)],
      page && [
        h(
          "div.page-head",
          {},
          h("div.page-title", {}, h("h1", {}, page.title), page.subtitle && h("p.muted", {}, page.subtitle)),
          ranged ? rangePicker(range, status) : h("div.toolbar", {}, page.actions),
        ),
        ranged && coverageNotice(range, coverage, status),
        serverNotes(notes),
        page.body,
      ],
    ),
  ];
}

/**
 * @param {Status} [status]
 * @param {Range} [range]
 */
function topRow(status, range) {
  return h(
    "div.top-row",
    {},
    h(
      "a.brand",
      { href: hrefTo("overview") },
      h("img", { src: "icon.svg", alt: "" }),
      h("span.wide-only", {}, "operator-profiler"),
    ),
    status ? identity(status, range) : h("div.identity"),
    h(
      "a.button.quiet",
      { href: apiURL("recording"), download: true },
      icon("download"),
      h("span.wide-only", {}, "Download recording"),
    ),
    h(
      "button.button.quiet",
      { onclick: toggleTheme, title: "Light or dark", "aria-label": "Switch between light and dark" },
      icon("theme"),
    ),
  );
}

/**
 * @param {unknown} error
 * @returns {Page}
 */
export function failurePage(error) {
  const cause = capitalize(error instanceof Error ? error.message : String(error));
  const back = h("a", { href: "#/overview" }, "Go to the overview");
  if (error instanceof APIError && error.status === 404) {
    const why =
      "Old records make room for new ones, and a pod's recording is deleted with it unless it is on a volume claim or in a bucket.";
    return { title: "Not found", body: empty("This record is not in the recording", why, back) };
  }
  return { title: "This view cannot be shown", body: empty(cause, "", back) };
}
