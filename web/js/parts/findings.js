import { h } from "../dom.js";
import { capitalize, clock, moment } from "../format.js";
import { spanParams } from "../range.js";
import { hrefForAPI, hrefTo, recordPath } from "../route.js";
import { badge, bullets, link, prose } from "./text.js";
/** @import { Content } from "../dom.js" */
/** @import { Params } from "../route.js" */
/** @import { Finding, Incident, List } from "../types.js" */
/** @import { Context } from "../views/index.js" */

const severities = ["critical", "warning", "info"];

/** How long before it was raised a finding's evidence can begin. */
const evidenceSpan = 300_000;

/**
 * Puts the gravest first.
 * @param {Finding[]} findings
 */
export function bySeverity(findings) {
  return findings.toSorted((a, b) => severities.indexOf(a.severity) - severities.indexOf(b.severity));
}

/**
 * A page of findings, with the open ones that newer findings have pushed off it.
 * @param {Context["get"]} get
 * @param {Params} query
 * @returns {Promise<List<Finding>>}
 */
export async function loadFindings(get, query) {
  /** @type {List<Finding>[]} */
  const [open, page] = await Promise.all([
    get("findings", { from: query.from, to: query.to }),
    get("findings", { ...query, cleared: "true" }),
  ]);
  const older = open.items.filter(({ id }) => !page.items.some((finding) => finding.id === id));
  return { ...page, items: [...page.items, ...older] };
}

/**
 * An entry for each finding that leads, with its symptoms beneath it.
 * @param {Finding[]} findings
 * @param {{ brief?: boolean }} [options] A brief one folds its evidence away.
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
  const { severity, cleared, raised, remedy, unseen } = finding;
  const tone = cleared ? "neutral" : severity;
  const during = cleared ? spanParams({ from: Date.parse(raised) - evidenceSpan, to: Date.parse(cleared) }) : {};
  const grounds = [bullets(finding.evidence), unseen && h("p.muted", {}, h("strong", {}, "Not seen: "), prose(unseen))];
  return h(
    "article.entry",
    { class: tone, key: finding.id },
    h("div.entry-kind", {}, badge(capitalize(severity), tone), finding.suspected && badge("Suspected")),
    h(
      "div.entry-text",
      {},
      h("h3", {}, prose(capitalize(finding.summary))),
      !brief && grounds,
      remedy && h("p", {}, h("strong", {}, "What to do: "), prose(remedy)),
      h(
        "div.entry-links",
        {},
        finding.links?.map(({ title, path }) => link(hrefForAPI(path, during), capitalize(title))),
        brief && h("details", {}, h("summary", {}, "Evidence"), grounds),
      ),
    ),
    h(
      "div.entry-when",
      {},
      h("div", {}, cleared ? `${moment(raised)} to ${clock(cleared)}` : `since ${moment(raised)}`),
      finding.code,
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

/** @type {Record<string, string>} */
const reasons = {
  "oom-killed": "OOM kill",
  "child-oom-killed": "Child OOM kill",
  "leader-lost": "Lease lost",
  exited: "Exit",
  "pod-terminated": "Pod terminated",
};

/** @param {Incident} incident */
export function reasonName({ reason }) {
  return reasons[reason] ?? reason;
}

/** @param {Incident} incident */
export function incidentHref({ id }) {
  return hrefTo(recordPath("incidents", id));
}

/**
 * A pod that is told to stop, or an operator that ends well, is no alarm.
 * @param {Incident} incident
 */
export function incidentTone({ reason, exit_code }) {
  return reason === "pod-terminated" || (reason === "exited" && exit_code === 0) ? "neutral" : "critical";
}

/** @param {Incident} incident */
export function incidentEntry(incident) {
  const tone = incidentTone(incident);
  return h(
    "article.entry",
    { class: tone, key: incident.id },
    h("div.entry-kind", {}, badge(reasonName(incident), tone), incident.probable && badge("Probable")),
    h(
      "div.entry-text",
      {},
      h("h3", {}, prose(capitalize(incident.summary))),
      h("div.entry-links", {}, link(incidentHref(incident), "Read the post-mortem")),
    ),
    h("div.entry-when", {}, moment(incident.time)),
  );
}
