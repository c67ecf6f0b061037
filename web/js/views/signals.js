import { h } from "../dom.js";
import { moment, words } from "../format.js";
import { filterChips } from "../parts/controls.js";
import { sourceNotes, empty, widenRange } from "../parts/empty.js";
import { describeSignal } from "../parts/signals.js";
import { pageQuery, pager, table } from "../parts/table.js";
import { badge, prose } from "../parts/text.js";
/** @import { Tone } from "../parts/text.js" */
/** @import { List, Signal } from "../types.js" */

/** @type {Record<string, Tone | undefined>} */
const tones = {
  "operator-exited": "critical",
  "leader-lost": "critical",
  fatal: "critical",
  error: "warning",
  forbidden: "warning",
  abandoned: "warning",
  "rule-fired": "warning",
  throttled: "warning",
  "log-gap": "warning",
  stall: "warning",
};

/** @type {import("./index.js").View} */
export async function signalsView(context) {
  const { get, params, range, status } = context;
  /** @type {List<Signal>} */
  const list = await get("signals", { ...range.query, type: params.type, ...pageQuery(params) });
  const rows = table(
    [
      { title: "Time", cell: (signal) => moment(signal.time) },
      { title: "Signal", cell: ({ type }) => badge(words(type), tones[type]) },
      { title: "What happened", type: "text", cell: (signal) => prose(describeSignal(signal)) },
    ],
    list.items,
  );
  const none = empty(
    "No signals in this range",
    "Signals are single moments: a start or an exit, a new informer, a throttled request, a lost lease, a rule that fires.",
    sourceNotes(status, ["processes", "logs"]),
    widenRange(context),
  );
  return {
    title: "Signals",
    body: h(
      "section.card",
      {},
      params.type && h("header.toolbar", {}, filterChips(params, "type")),
      list.items.length ? rows : none,
      pager(params, list),
    ),
  };
}
