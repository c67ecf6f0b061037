import { h } from "../dom.js";
import { capitalize, moment } from "../format.js";
import { hrefTo, recordPath } from "../route.js";
import { badge, link, prose } from "./text.js";
/** @import { Incident } from "../types.js" */

/** @type {Record<string, string>} */
const reasons = {
  "oom-killed": "OOM kill",
  "child-oom-killed": "Child OOM kill",
  "leader-lost": "Lease lost",
  exited: "Exit",
  evicted: "Eviction",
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
 * A pod that is deleted, or an operator that ends well, is no alarm.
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
      h(
        "div.entry-links",
        {},
        link(incidentHref(incident), "Read the post-mortem"),
        incident.pod && h("span.muted", {}, `Pod ${incident.pod}`),
      ),
    ),
    h("div.entry-when", {}, moment(incident.time)),
  );
}
