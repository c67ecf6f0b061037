// Who held the memory at one moment: one bar against the limit, and the same as a table.

import { cssPercent } from "../chart/scale.js";
import { accounts } from "../chart/usage-series.js";
import { h } from "../dom.js";
import { bytes, number, percent, programName } from "../format.js";
import { programFilesNote } from "./process-tree.js";
import { dash, table } from "./table.js";
import { badge, paint, swatch } from "./text.js";
/** @import { Content } from "../dom.js" */
/** @import { Holder, MemorySplit } from "../types.js" */

/** @typedef {{ name: string, colour: string, bytes: number, count?: number, mark?: Content }} Part */

/**
 * @param {Holder} holder
 * @param {string} colour
 * @param {Content} [mark]
 * @returns {Part}
 */
function partOf(holder, colour, mark) {
  return { name: programName(holder), colour, bytes: holder.bytes, count: holder.count, mark };
}

/** @param {MemorySplit} split */
export function memorySplit(split) {
  /** @type {Part[]} */
  const known = [
    { name: "The operator", colour: accounts.operator.colour, bytes: split.operator_bytes },
    ...(split.children ?? []).map((holder) => partOf(holder, accounts.reconciles.colour)),
    ...(split.helpers ?? []).map((holder) =>
      holder.leaked
        ? partOf(holder, "vermilion", badge("Leaked", "critical"))
        : partOf(holder, accounts.shared.colour, badge("Helper", "info")),
    ),
  ].sort((a, b) => b.bytes - a.bytes);
  const parts = [
    ...known,
    { name: "Files in tmpfs, the kernel, and growth since the last scan", colour: "grey", bytes: split.other_bytes },
  ].filter((part) => part.bytes > 0);
  const total = parts.reduce((sum, part) => sum + part.bytes, 0);
  const filled = split.total_bytes / Math.max(split.total_bytes, split.limit_bytes);

  const segments = parts.map((part) =>
    h("span", {
      style: { ...paint(part.colour), width: cssPercent((filled * part.bytes) / total) },
      title: `${part.name}: ${bytes(part.bytes)}`,
    }),
  );
  return [
    h("div.split-bar", { "aria-hidden": "true" }, segments),
    table(
      [
        { title: "Held by", type: "name", cell: (part) => [swatch(part.colour), part.name, " ", part.mark] },
        { title: "Processes", type: "figure", cell: ({ count }) => (count ? number(count) : dash) },
        { title: "Each", type: "figure", cell: (part) => (part.count ? bytes(part.bytes / part.count) : dash) },
        { title: "Memory", type: "figure", cell: (part) => bytes(part.bytes) },
        {
          title: split.limit_bytes ? "Of the limit" : "Share",
          type: "figure",
          cell: (part) => percent(part.bytes / (split.limit_bytes || total)),
        },
      ],
      parts,
    ),
    total > 1.01 * split.total_bytes && programFilesNote,
  ];
}
