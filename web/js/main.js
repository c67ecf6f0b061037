// The loop: read the address, ask the API, draw, and wait for a reason to do it again.

import { get, Unreachable } from "./api.js";
import { hideCursor } from "./chart/plot.js";
import { byId, render } from "./dom.js";
import { pollDelay, present, resolveRange } from "./range.js";
import { currentRoute } from "./route.js";
import { listenForKeys } from "./shell/keys.js";
import { failurePage, shell } from "./shell/shell.js";
import { applyTheme } from "./shell/theme.js";
import { beginsOnWholeRecording, viewFor } from "./views/index.js";
/** @import { Screen } from "./shell/shell.js" */

const retryDelay = 2000;
const busyDelay = 1000;

/** @type {Screen} */
let screen = { route: currentRoute(), lost: false };
let loading = new AbortController();
let timer = 0;
let updateWhenVisible = false;

async function update() {
  clearTimeout(timer);
  loading.abort();
  loading = new AbortController();
  const { signal } = loading;
  const began = performance.now();

  const next = await load(signal);
  if (signal.aborted) return;
  show(next);

  if (next.lost) updateAfter(retryDelay);
  else if (next.page?.state === "busy") updateAfter(busyDelay);
  else if (next.range?.live && next.page?.state !== "final")
    updateAfter(pollDelay(next.range, performance.now() - began));
}

/**
 * @param {AbortSignal} signal
 * @returns {Promise<Screen>}
 */
async function load(signal) {
  const route = currentRoute();
  let { status, range } = screen;
  try {
    const latest = (status = await get("status", {}, signal));
    range = resolveRange(route.params, latest, beginsOnWholeRecording(route));
    const page = await viewFor(route)({
      ...route,
      status: latest,
      range,
      now: present(latest),
      get: (path, params) => get(path, params, signal),
      update,
    });
    return { route, status, range, page, lost: false };
  } catch (error) {
    // What is on the screen may be the last that anyone sees of the pod, so it stays.
    if (error instanceof Unreachable) return { ...screen, lost: true };
    return { route, status, range, page: failurePage(error), lost: false };
  }
}

/** @param {Screen} next */
function show(next) {
  const moved = next.route.view !== screen.route.view || next.route.id !== screen.route.id;
  screen = next;
  render(byId("app"), shell(screen));
  byId("app").removeAttribute("aria-busy");
  document.title = [screen.page?.title, screen.status?.pod?.name, "operator-profiler"].filter(Boolean).join(" · ");
  if (moved) {
    scrollTo(0, 0);
    byId("main").focus({ preventScroll: true });
  }
}

/** @param {number} delay */
function updateAfter(delay) {
  timer = window.setTimeout(() => {
    if (document.hidden) updateWhenVisible = true;
    else update();
  }, delay);
}

function navigate() {
  byId("app").setAttribute("aria-busy", "true");
  hideCursor();
  update();
}

addEventListener("hashchange", navigate);
document.addEventListener("visibilitychange", () => {
  if (document.hidden || !updateWhenVisible) return;
  updateWhenVisible = false;
  update();
});
applyTheme();
listenForKeys();
navigate();
