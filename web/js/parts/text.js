// The small pieces that views are written in.

import { h } from "../dom.js";
/** @import { Content } from "../dom.js" */
/** @typedef {"neutral" | "good" | "info" | "warning" | "critical"} Tone */

/**
 * @param {string} label
 * @param {Tone} [tone]
 */
export function badge(label, tone = "neutral") {
  return h("span.badge", { class: tone }, label);
}

/**
 * Marks a figure that is sampled, not counted.
 * @param {string} figure
 */
export function estimate(figure) {
  return h("span.estimate", { title: "An estimate" }, `≈ ${figure}`);
}

/**
 * Shows a sentence from the profiler, with its flags and what it puts in backticks as code.
 * @param {string} text
 */
export function prose(text) {
  const parts = text.split(/(`[^`]+`|(?<=^|[\s(])--[a-z][\w-]*(?:=\S*[^\s.,;)])?)/);
  return h(
    "span.prose",
    {},
    parts.map((part, i) => (i % 2 ? h("code", {}, part.replaceAll("`", "")) : part)),
  );
}

/** @param {string[] | null} sentences */
export function bullets(sentences) {
  return sentences?.length
    ? h(
        "ul.bullets",
        {},
        sentences.map((text) => h("li", {}, prose(text))),
      )
    : null;
}

/**
 * A shell command, which one click selects.
 * @param {string} line
 */
export function command(line) {
  return h("pre.command", {}, line);
}

/**
 * @param {string} href
 * @param {Content} label
 */
export function link(href, label) {
  return h("a", { href }, label);
}

/**
 * @param {{ title: string, note?: Content, actions?: Content }} head
 * @param {Content[]} body
 */
export function card({ title, note, actions }, ...body) {
  return h(
    "section.card",
    { "aria-label": title },
    h("header", {}, h("h2", {}, title), h("span.muted.note", {}, note), actions && h("div.toolbar", {}, actions)),
    body,
  );
}

/**
 * Sets cards side by side.
 * @param {Content[]} cards
 */
export function columns(...cards) {
  return h("div.columns", {}, cards);
}

/**
 * A row of labelled figures. Those without a value are left out.
 * @param {[label: string, value: Content][]} entries
 */
export function facts(entries) {
  const known = entries.filter(([, value]) => value);
  return h(
    "dl.facts",
    {},
    known.map(([label, value]) => h("div", {}, h("dt", {}, label), h("dd", {}, value))),
  );
}

/**
 * @param {string} colour One of the theme's, such as "blue".
 * @param {string} [shape]
 */
export function swatch(colour, shape) {
  return h("span.swatch", { class: shape, style: paint(colour) });
}

/**
 * The style that gives an element one of the theme's colours.
 * @param {string} colour
 */
export function paint(colour) {
  return { "--colour": `var(--${colour})` };
}
