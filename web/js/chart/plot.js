// The surface of everything that has a time axis: hover or arrow keys for values, a drag or Shift with the arrows for
// a range, a click or Enter for a moment. The plots of a page share their axis, so the cursor shows in all of them.

import { h } from "../dom.js";
import { spanParams } from "../range.js";
import { go, hrefWith } from "../route.js";
import { along, cssPercent, timeTicks } from "./scale.js";
import { hideTooltip, showTooltip } from "./tooltip.js";
/** @import { Content } from "../dom.js" */
/** @import { Span } from "../range.js" */

/**
 * @typedef {object} Plot
 * @property {string} label
 * @property {Span} span
 * @property {(time: number, target: Element) => Content} describe The tooltip.
 * @property {(time: number) => string} [momentHref] Where a click leads.
 * @property {(span: Span) => string} [spanHref] Where a drag leads, if not to this view on the new range.
 */

/** A press that moves fewer pixels than this is a click. */
const dragThreshold = 5;
const keyStep = 1 / 60;

/** @type {number | undefined} The cursor's place, from 0 to 1. */
let cursor;
/** @type {number | undefined} Where the selection began. */
let anchor;

function drawCursor() {
  const selecting = cursor !== undefined && anchor !== undefined;
  const ends = [cursor ?? 0, anchor ?? cursor ?? 0];
  for (const element of document.querySelectorAll(".cursor")) {
    const { style, classList } = /** @type {HTMLElement} */ (element);
    style.display = cursor === undefined ? "" : "block";
    style.left = cssPercent(Math.min(...ends));
    style.width = cssPercent(Math.max(...ends) - Math.min(...ends));
    classList.toggle("selecting", selecting);
  }
}

export function hideCursor() {
  cursor = anchor = undefined;
  drawCursor();
  hideTooltip();
}

/**
 * @param {Plot} options
 * @param {Content[]} layers
 */
export function plot(options, ...layers) {
  const props = {
    tabindex: 0,
    role: "group",
    "aria-label": `${options.label}. The arrow keys read values; with Shift they select a range, and Enter opens it.`,
    onblur: () => anchor === undefined && hideCursor(),
    ...pointerHandlers(options),
    onkeydown: (/** @type {KeyboardEvent} */ event) => onKey(options, event),
  };
  const grid = timeTicks(options.span).map(({ time }) =>
    h("div.time-line", { style: { left: cssPercent(along(options.span, time)) } }),
  );
  return h("div.plot", props, h("div.cursor"), h("div.layer", {}, grid), layers);
}

/** @param {Span} span */
export function timeAxis(span) {
  const inside = timeTicks(span).filter(({ time }) => along(span, time) < 0.97);
  const labels = inside.map(({ time, label }) => h("span", { style: { left: cssPercent(along(span, time)) } }, label));
  return h("div.time-axis", { "aria-hidden": "true" }, labels);
}

/**
 * @param {Plot} options
 * @param {number} fraction
 */
function timeAt({ span }, fraction) {
  return span.from + fraction * (span.to - span.from);
}

/**
 * Opens the selection if there is one, else the moment at the cursor.
 * @param {Plot} options
 */
function open(options) {
  if (cursor === undefined) return;
  const { momentHref, spanHref = (span) => hrefWith(spanParams(span)) } = options;
  if (anchor !== undefined) {
    const span = { from: timeAt(options, Math.min(anchor, cursor)), to: timeAt(options, Math.max(anchor, cursor)) };
    go(spanHref(span));
  } else if (momentHref) {
    go(momentHref(timeAt(options, cursor)));
  }
  hideCursor();
}

/** @type {number | undefined} The x at which the button went down. */
let pressedAt;

/** @param {Plot} options */
function pointerHandlers(options) {
  /** @typedef {PointerEvent & { currentTarget: HTMLElement, target: Element }} PlotEvent */
  /**
   * @param {PlotEvent} event
   * @param {number} x
   */
  const fractionAt = ({ currentTarget }, x) => {
    const { left, right } = currentTarget.getBoundingClientRect();
    return along({ from: left, to: right }, x);
  };
  return {
    onpointerdown(/** @type {PlotEvent} */ event) {
      pressedAt = event.button === 0 ? event.clientX : undefined;
      anchor = undefined;
    },
    onpointermove(/** @type {PlotEvent} */ event) {
      if (!event.buttons) pressedAt = undefined;
      if (pressedAt !== undefined && Math.abs(event.clientX - pressedAt) >= dragThreshold) {
        // Capturing only now leaves a plain click to the link beneath it.
        event.currentTarget.setPointerCapture(event.pointerId);
        anchor = fractionAt(event, pressedAt);
      }
      cursor = fractionAt(event, event.clientX);
      drawCursor();
      showTooltip(options.describe(timeAt(options, cursor), event.target), event.clientX, event.clientY);
    },
    onpointerup(/** @type {PlotEvent} */ event) {
      cursor = fractionAt(event, event.clientX);
      if (pressedAt !== undefined && !event.target.closest("a")) open(options);
      pressedAt = undefined;
    },
    onpointerleave: hideCursor,
  };
}

/**
 * @param {Plot} options
 * @param {KeyboardEvent} event
 */
function onKey(options, event) {
  const surface = /** @type {HTMLElement} */ (event.currentTarget);
  if (event.target !== surface || event.altKey || event.metaKey) return;
  if (event.key === "Enter") open(options);
  if (event.key === "Escape" || event.key === "Tab") hideCursor();
  if (event.key !== "ArrowLeft" && event.key !== "ArrowRight") return;

  event.preventDefault();
  cursor ??= 1;
  anchor = event.shiftKey ? (anchor ?? cursor) : undefined;
  cursor = Math.min(1, Math.max(0, cursor + (event.key === "ArrowLeft" ? -keyStep : keyStep)));
  drawCursor();
  const { left, top, width } = surface.getBoundingClientRect();
  showTooltip(options.describe(timeAt(options, cursor), surface), left + cursor * width, top);
}
