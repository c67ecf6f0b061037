import assert from "node:assert/strict";
import { test } from "node:test";
import { findingEntries } from "../js/parts/findings.js";

/**
 * The keys of the entries in some content, each followed by those beneath it.
 * @param {any} content
 * @returns {string}
 */
function outline(content) {
  if (Array.isArray(content)) return content.map(outline).join("");
  const inner = content.children ? outline(content.children) : "";
  return content.tag === "article" ? `(${content.props.key}${inner})` : inner;
}

test("a symptom goes beneath its cause, and stands alone without it", () => {
  const causes = { early: "cause", cause: undefined, orphan: "gone", late: "cause", self: "self" };
  const findings = Object.entries(causes).map(([id, symptom_of]) => ({
    id,
    symptom_of,
    code: id,
    severity: /** @type {const} */ ("warning"),
    suspected: false,
    culprit: "",
    summary: "",
    evidence: [],
    remedy: "",
    links: [],
    raised: "2026-03-01T12:00:00Z",
  }));
  assert.equal(outline(findingEntries(findings)), "(cause(early)(late))(orphan)(self)");
});
