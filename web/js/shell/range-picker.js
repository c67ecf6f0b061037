import { h } from "../dom.js";
import { period } from "../format.js";
import { choice, icon } from "../parts/controls.js";
import { iso, moveSpan, present, presets, spanParams } from "../range.js";
import { hrefWith } from "../route.js";
/** @import { Range } from "../range.js" */
/** @import { Status } from "../types.js" */

/**
 * @param {Range} range
 * @param {Status} status
 */
export function rangePicker(range, status) {
  /**
   * @param {string} label
   * @param {string} key
   * @param {Parameters<typeof icon>[0]} picture
   * @param {Parameters<typeof moveSpan>[1]} change
   */
  const move = (label, key, picture, change) =>
    h(
      "a",
      {
        href: hrefWith(spanParams(moveSpan(range, change, present(status)))),
        title: `${label} (${key})`,
        "aria-label": label,
        "aria-keyshortcuts": key,
      },
      icon(picture),
    );

  const lengths = [...presets.keys()].map((preset) => ({
    label: preset === "all" ? "All" : preset,
    href: hrefWith({ range: preset, from: undefined, to: undefined }),
    current: preset === range.preset,
  }));

  return h(
    "div.range-picker",
    {},
    h("span.muted.period", {}, period(range)),
    h(
      "div.segments",
      { role: "group", "aria-label": "Move the range" },
      move("Earlier", "[", "left", { shift: -0.5 }),
      move("Zoom out", "-", "zoomOut", { scale: 2 }),
      move("Later", "]", "right", { shift: 0.5 }),
    ),
    choice("Length of the range", lengths),
    status.mode !== "view" && pauseButton(range),
  );
}

/** @param {Range} range */
function pauseButton({ live, to }) {
  return h(
    "a.button.pause",
    {
      href: hrefWith(live ? { to: iso(to) } : { from: undefined, to: undefined }),
      title: live ? "Updating live. Pause (p)" : "Paused. Go back to live updates (p)",
      class: !live && "primary",
      "aria-keyshortcuts": "p",
    },
    icon(live ? "pause" : "play"),
    live ? "Pause" : "Go live",
  );
}
