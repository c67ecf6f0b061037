import { byId, h, render } from "../dom.js";
/** @import { Content } from "../dom.js" */

const margin = 14;

/**
 * Shows content beside a point of the window, on the side that has room.
 * @param {Content} content
 * @param {number} x
 * @param {number} y
 */
export function showTooltip(content, x, y) {
  const tooltip = byId("tooltip");
  tooltip.hidden = !content;
  render(tooltip, content);
  const { width, height } = tooltip.getBoundingClientRect();
  const left = x + width + 2 * margin < innerWidth ? x + margin : x - margin - width;
  const top = Math.min(y + margin, innerHeight - height - margin);
  tooltip.style.translate = `${Math.max(0, left)}px ${Math.max(0, top)}px`;
}

export function hideTooltip() {
  byId("tooltip").hidden = true;
}

/**
 * @param {Content} title
 * @param {[label: Content, value: Content][]} rows
 */
export function tooltipTable(title, rows) {
  return [
    h("strong.clip", {}, title),
    rows.map(([label, value]) => h("div.tooltip-row", {}, h("span.clip", {}, label), h("span", {}, value))),
  ];
}
