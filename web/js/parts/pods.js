// The pods of a history that was merged from a bucket.

import { duration, moment } from "../format.js";
import { spanParams } from "../range.js";
import { hrefTo } from "../route.js";
import { dash, pageSize, table } from "./table.js";
import { card, link } from "./text.js";

/** @param {import("../types.js").Status} status */
export function podsCard({ pods = [] }) {
  if (pods.length < 2) return null;
  const rows = pods
    .slice(-pageSize)
    .reverse()
    .map((pod) => ({ ...pod, from: Date.parse(pod.from ?? ""), to: Date.parse(pod.to ?? "") }));
  return card(
    { title: "Pods in this history", note: pods.length > rows.length && `the newest ${rows.length} of ${pods.length}` },
    table(
      [
        { title: "Pod", type: "name", cell: (pod) => link(hrefTo("overview", spanParams(pod)), pod.name) },
        { title: "Node", type: "name", cell: ({ node }) => node || dash },
        { title: "From", type: "figure", cell: ({ from }) => moment(from) },
        { title: "For", type: "figure", cell: ({ from, to }) => duration(Math.round((to - from) / 1000)) },
      ],
      rows,
    ),
  );
}
