import { h } from "../dom.js";
import { bytes, duration, elapsed, failure, kindNamer, moment, objectName, qualifiedKind } from "../format.js";
import { hrefTo, objectHref, recordPath } from "../route.js";
import { dash, meter, table } from "./table.js";
import { badge, estimate, link } from "./text.js";
/** @import { Kind, KubeObject, ListedReconcile, Reconcile } from "../types.js" */
/** @import { Column } from "./table.js" */
/** @import { Tone } from "./text.js" */

/** @type {Record<Reconcile["result"], { label: string, tone: Tone, colour: string }>} */
export const results = {
  success: { label: "Success", tone: "info", colour: "heat-2" },
  error: { label: "Error", tone: "critical", colour: "vermilion" },
  running: { label: "Running", tone: "good", colour: "green" },
  unknown: { label: "Unknown", tone: "neutral", colour: "grey" },
};

/**
 * The result, and after an error the step that failed and the class of the error.
 * @param {ListedReconcile} reconcile
 */
export function resultBadge(reconcile) {
  const { label, tone } = results[reconcile.result];
  const failed_task = reconcile.failed_task ?? reconcile.tasks?.findLast(({ failed }) => failed)?.name;
  return [badge(label, tone), reconcile.result === "error" && failureNote({ ...reconcile, failed_task })];
}

/** @param {Parameters<typeof failure>[0]} failed */
export function failureNote(failed) {
  const text = failure(failed);
  return text && h("span.failure.clip", { title: text }, text);
}

/**
 * A reconcile of which only the end was logged has no known duration.
 * @param {Reconcile} reconcile
 * @param {number} now
 */
export function reconcileDuration(reconcile, now) {
  if (reconcile.end === reconcile.start) return dash;
  const figure = duration(elapsed(reconcile, now));
  return reconcile.estimated ? estimate(figure) : figure;
}

/** @param {string} id */
export function reconcileHref(id) {
  return hrefTo(recordPath("reconciles", id));
}

/**
 * @param {Kind[]} kinds Those that its kinds must be distinguished from.
 * @returns {Column<KubeObject>}
 */
export function objectColumn(kinds) {
  const nameOf = kindNamer(kinds);
  /** @param {KubeObject} object */
  const cell = (object) => {
    const name = objectName(object);
    const label = object.name || object.uid ? link(objectHref(object), name) : name;
    return h(
      "span",
      { title: `${qualifiedKind(object)} ${name}` },
      label,
      " ",
      object.kind && h("span.muted", {}, nameOf(object)),
    );
  };
  return { title: "Object", type: "name", sort: "name", cell };
}

/**
 * @param {ListedReconcile[]} reconciles
 * @param {number} now
 * @param {Column<ListedReconcile>[]} [subject] The columns that say what each worked on.
 */
export function reconcileTable(reconciles, now, subject = [objectColumn(reconciles)]) {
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
        cell: (r) => reconcileDuration(r, now),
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
