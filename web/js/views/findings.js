import { h } from "../dom.js";
import { findingEntries, loadFindings, worstFirst } from "../parts/findings.js";
import { pageQuery, pager } from "../parts/table.js";
import { noFindings } from "../parts/verdict.js";

/** @type {import("./index.js").View} */
export async function findingsView(context) {
  const { get, params, range } = context;
  const [list, incidents] = await Promise.all([
    loadFindings(get, { ...range.query, ...pageQuery(params) }),
    get("incidents", { to: range.query.to, limit: 1 }),
  ]);
  const open = worstFirst(list.items.filter((finding) => !finding.cleared));
  const cleared = list.items.filter((finding) => finding.cleared);
  const troubled = cleared.length + incidents.items.length > 0;
  return {
    title: "Findings",
    body: [
      h(
        "section.card.entries",
        { "aria-label": "Open findings" },
        open.length ? findingEntries(open) : await noFindings(context, troubled),
      ),
      cleared.length > 0 && [
        h("h2", {}, "Cleared"),
        h("section.card.entries", { "aria-label": "Cleared findings" }, findingEntries(cleared, { brief: true })),
      ],
      pager(params, list),
    ],
  };
}
