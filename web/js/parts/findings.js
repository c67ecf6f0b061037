import { h } from "../dom.js";
import { capitalize, clock, moment } from "../format.js";
import { hrefForAPI } from "../route.js";
import { badge, bullets, link, prose } from "./text.js";
/** @import { Content } from "../dom.js" */
/** @import { Params } from "../route.js" */
/** @import { Finding, List } from "../types.js" */
/** @import { Context } from "../views/index.js" */

const severities = ["critical", "warning", "info"];

/** Parts a fix: before it is what whoever runs the operator can do, and after it what needs a change to its code. */
const forMaintainer = "For its maintainer:";

/**
 * The order of reports: by severity, then the proven before the suspected, then the oldest.
 * @param {Finding[]} findings
 */
export function worstFirst(findings) {
  return findings.toSorted(
    (a, b) =>
      severities.indexOf(a.severity) - severities.indexOf(b.severity) ||
      Number(a.suspected) - Number(b.suspected) ||
      Date.parse(a.raised) - Date.parse(b.raised),
  );
}

/**
 * A page of findings, with the open ones that newer findings have pushed off it.
 * @param {Context["get"]} get
 * @param {Params} query
 * @returns {Promise<List<Finding>>}
 */
export async function loadFindings(get, query) {
  /** @type {List<Finding>} */
  const page = await get("findings", { ...query, cleared: "true" });
  if (!page.next && !query.cursor) return page;
  /** @type {List<Finding>} */
  const open = await get("findings", { from: query.from, to: query.to });
  const older = open.items.filter(({ id }) => !page.items.some((finding) => finding.id === id));
  return { ...page, items: [...page.items, ...older] };
}

/**
 * An entry for each finding that leads, with its symptoms beneath it.
 * @param {Finding[]} findings
 * @param {{ brief?: boolean }} [options] A brief one shows its first step, and folds the rest away.
 */
export function findingEntries(findings, { brief = false } = {}) {
  /** @param {Finding} finding */
  const leadOf = ({ symptom_of }) => findings.find((lead) => lead.id === symptom_of && !lead.symptom_of);
  return findings
    .filter((finding) => !leadOf(finding))
    .map((lead) =>
      findingEntry(
        lead,
        brief,
        findings.filter((finding) => leadOf(finding) === lead),
      ),
    );
}

/**
 * @param {Finding} finding
 * @param {boolean} brief
 * @param {Finding[]} symptoms
 * @returns {Content}
 */
function findingEntry(finding, brief, symptoms) {
  const { severity, cleared, raised, unseen } = finding;
  const tone = cleared ? "neutral" : severity;
  const [forUser, forCode] = finding.remedy.split(forMaintainer);
  const details = [
    bullets(finding.evidence),
    labelled("Not visible:", unseen),
    labelled("How to fix:", forUser.trim()),
    labelled(forMaintainer, forCode?.trim()),
  ];
  return h(
    "article.entry",
    { class: tone, key: finding.id },
    h("div.entry-kind", {}, badge(capitalize(severity), tone), finding.suspected && badge("Suspected")),
    h(
      "div.entry-text",
      {},
      h("h3", {}, prose(capitalize(finding.summary))),
      brief ? firstStep(finding) : details,
      h(
        "div.entry-links",
        {},
        finding.links?.map(({ title, path }) => link(hrefForAPI(path), capitalize(title))),
        brief && h("details", {}, h("summary", {}, "Evidence and the full fix"), details),
      ),
    ),
    h(
      "div.entry-when",
      {},
      h("div", {}, cleared ? `${moment(raised)} to ${clock(cleared)}` : `since ${moment(raised)}`),
      h("div", {}, finding.code),
    ),
    symptoms.length > 0 &&
      h(
        "section.symptoms",
        {},
        h("h4.muted.small", {}, "Its symptoms"),
        symptoms.map((symptom) => findingEntry(symptom, true, [])),
      ),
  );
}

/** @param {Finding} finding */
function firstStep({ first_step: step = "" }) {
  const [forUser, forCode] = step.split(forMaintainer);
  return forUser ? labelled("First step:", step) : labelled("First step, for its maintainer:", forCode?.trim());
}

/**
 * @param {string} label
 * @param {string | undefined} text
 */
function labelled(label, text) {
  return text && h("p", {}, h("strong", {}, label), " ", prose(text));
}
