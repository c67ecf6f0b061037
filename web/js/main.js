// The loop: read the address, ask the API, draw, and wait for a reason to do it again.

import { APIError, Busy, get, Unreachable } from "./api.js";
import { hideCursor } from "./chart/plot.js";
import { byId, render } from "./dom.js";
import { pollDelay, present, resolveRange } from "./range.js";
import { currentRoute } from "./route.js";
import { listenForKeys } from "./shell/keys.js";
import { failurePage, shell } from "./shell/shell.js";
import { applyTheme } from "./shell/theme.js";
import { beginsOnWholeRecording, hasRange, viewFor } from "./views/index.js";
/** @import { Screen } from "./shell/shell.js" */
/** @import { Context } from "./views/index.js" */

const retryDelay = 2000;
const pendingDelay = 1000;

/** @type {Screen} */
let screen = { route: currentRoute() };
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

  if (next.interrupted) updateAfter(retryDelay);
  else if (next.page?.state === "pending") updateAfter(pendingDelay);
  else if (next.range?.live && next.page?.state !== "final")
    updateAfter(pollDelay(next.range, performance.now() - began));
}

/**
 * @param {AbortSignal} signal
 * @returns {Promise<Screen>}
 */
async function load(signal) {
  const route = currentRoute();
  /** @type {Set<string>} */
  const notes = new Set();
  /** @type {Context["get"]} */
  const ask = async (path, params) => {
    const answer = await get(path, params, signal);
    for (const note of answer.notes ?? []) notes.add(note);
    return answer;
  };
  let { status } = screen;
  try {
    const latest = (status = await ask("status"));
    const range = resolveRange(route.params, latest, beginsOnWholeRecording(route));
    const coverage = hasRange(route) ? await ask("recorded", range.query) : undefined;
    const context = { ...route, status: latest, range, coverage, now: present(latest), get: ask, update };
    const page = await viewFor(route)(context);
    return { route, status, range, coverage, page, notes: [...notes] };
  } catch (error) {
    // What is on the screen may be the last that anyone sees of the pod, so it stays.
    if (error instanceof Unreachable || error instanceof Busy) return { ...screen, interrupted: error };
    if (error instanceof APIError && error.status === 401) location.reload(); // to the sign-in page
    return { route, status, page: failurePage(error) };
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
