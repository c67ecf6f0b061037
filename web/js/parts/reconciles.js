import { h } from "../dom.js";
import { bytes, duration, elapsed, moment, objectName } from "../format.js";
import { hrefTo, objectHref, recordPath } from "../route.js";
import { dash, meter, table } from "./table.js";
import { badge, estimate, link } from "./text.js";
/** @import { KubeObject, Reconcile } from "../types.js" */
/** @import { Column } from "./table.js" */
/** @import { Tone } from "./text.js" */

/** @type {Record<Reconcile["result"], { label: string, tone: Tone, colour: string }>} */
export const results = {
  success: { label: "Success", tone: "info", colour: "heat-2" },
  error: { label: "Error", tone: "critical", colour: "vermilion" },
  running: { label: "Running", tone: "good", colour: "green" },
  unknown: { label: "Unknown", tone: "neutral", colour: "grey" },
};

/** @param {Reconcile} reconcile */
export function resultBadge({ result, error_class }) {
  const { label, tone } = results[result];
  return badge(error_class ? `${label}: ${error_class}` : label, tone);
}

/** @param {string} id */
export function reconcileHref(id) {
  return hrefTo(recordPath("reconciles", id));
}

/** @param {KubeObject} object */
export function objectLink(object) {
  const name = objectName(object);
  const label = object.name || object.uid ? link(objectHref(object), name) : name;
  return h("span", { title: `${object.kind} ${name}` }, label, " ", h("span.muted", {}, object.kind));
}

/**
 * @param {Reconcile[]} reconciles
 * @param {number} now
 * @param {Column<Reconcile>[]} [subject] The columns that say what each worked on.
 */
export function reconcileTable(reconciles, now, subject = [{ title: "Object", type: "name", cell: objectLink }]) {
  const most = Math.max(...reconciles.map((r) => r.cpu_seconds));
  return table(
    [
      { title: "Started", cell: (r) => link(reconcileHref(r.id), moment(r.start)) },
      ...subject,
      // Only what is out of the ordinary gets a badge.
      {
        title: "Result",
        cell: (r) => (r.result === "success" ? h("span.muted.unbadged", {}, "Success") : resultBadge(r)),
      },
      {
        title: "Duration",
        type: "figure",
        cell: (r) => (r.estimated ? estimate(duration(elapsed(r, now))) : duration(elapsed(r, now))),
      },
      {
        title: "CPU time",
        type: "figure",
        cell: (r) => (r.evidence === "none" ? dash : meter(duration(r.cpu_seconds), r.cpu_seconds / most)),
      },
      { title: "Peak memory", type: "figure", cell: (r) => (r.peak_memory_bytes ? bytes(r.peak_memory_bytes) : dash) },
    ],
    reconciles,
  );
}
