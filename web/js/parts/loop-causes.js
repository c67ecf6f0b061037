// What a watch on each looping object showed.

import { h } from "../dom.js";
import { duration, moment, number } from "../format.js";
import { objectColumn } from "./reconciles.js";
import { dash, table } from "./table.js";
import { card } from "./text.js";
/** @import { List, LoopCause } from "../types.js" */

/** @param {LoopCause} loop */
function describe({ cause, manager = "An unnamed manager", opponent = "an unnamed manager" }) {
  /** @type {Record<string, string | undefined>} */
  const causes = {
    "own-write": "The operator's own write",
    fight: `${manager} and ${opponent} overwrite each other`,
    "other-write": `${manager} writes it`,
    recreated: "An object is deleted and created again",
    requeue: "It requeues itself, and nothing changes",
    "not-found": "Unknown: the object was not found",
    forbidden: "Unknown: RBAC forbids the watch",
  };
  return causes[cause] ?? "Unknown: the watch failed";
}

/** @param {import("../views/index.js").Context} context */
export async function loopCausesCard({ get, range }) {
  /** @type {List<LoopCause>} */
  const { items } = await get("loop-causes", { ...range.query, limit: 10 });
  if (!items.length) return null;
  const column = objectColumn(items.map(({ object }) => object));
  return card(
    { title: "What wakes the objects that loop" },
    table(
      [
        {
          title: "Watched",
          cell: (loop) => `${moment(loop.time)}, for ${duration(Math.round(loop.interval_seconds))}`,
        },
        { ...column, cell: ({ object }) => column.cell(object) },
        { title: "Cause", type: "text", cell: describe },
        {
          title: "Fields",
          type: "text",
          cell: ({ fields }) => fields?.map((field) => [h("code", {}, field), " "]) ?? dash,
        },
        { title: "Writes", type: "figure", cell: ({ writes }) => number(writes) },
      ],
      items,
    ),
  );
}
