// Figures and times as people read them: three significant digits, a unit, and the browser's time zone.

/** @import { Kind, KubeObject, Program } from "./types.js" */

const significant = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const byteUnits = ["B", "KiB", "MiB", "GiB", "TiB"];

/** @param {number} value */
export function number(value) {
  return Math.abs(value) >= 100 ? whole.format(value) : significant.format(Math.round(value * 1000) / 1000);
}

/**
 * @param {number} value
 * @param {string} noun
 * @param {string} [nouns]
 */
export function plural(value, noun, nouns = `${noun}s`) {
  const figure = number(value);
  return `${figure} ${figure === "1" ? noun : nouns}`;
}

/** @param {number} value */
export function bytes(value) {
  let unit = 0;
  for (; Math.abs(value) >= 1023.5 && unit < byteUnits.length - 1; unit++) value /= 1024;
  return `${number(value)} ${byteUnits[unit]}`;
}

/** @param {number} value */
export function cores(value) {
  return plural(value, "core");
}

/** @param {number} fraction */
export function percent(fraction) {
  return fraction > 0 && fraction < 0.005 ? "<1%" : `${whole.format(fraction * 100)}%`;
}

/**
 * @param {number} seconds
 * @returns {string}
 */
export function duration(seconds) {
  if (seconds < 0) return `-${duration(-seconds)}`;
  if (seconds > 0 && seconds < 0.9995) return `${number(seconds * 1000)} ms`;
  if (seconds < 59.95) return `${number(seconds)} s`;
  if (seconds < 3599.5) return twoUnits(seconds, 60, "min", "s");
  if (seconds < 86_370) return twoUnits(seconds / 60, 60, "h", "min");
  return twoUnits(seconds / 3600, 24, "d", "h");
}

/**
 * @param {number} value In the small unit.
 * @param {number} ratio
 * @param {string} large
 * @param {string} small
 */
function twoUnits(value, ratio, large, small) {
  const rounded = Math.round(value);
  const rest = rounded % ratio;
  return `${Math.floor(rounded / ratio)} ${large}${rest ? ` ${rest} ${small}` : ""}`;
}

/**
 * The seconds from a start to an end, or to now for what still runs.
 * @param {{ start: string, end?: string }} run
 * @param {number} now
 */
export function elapsed({ start, end }, now) {
  return Math.max(0, (end ? Date.parse(end) : now) - Date.parse(start)) / 1000;
}

const clockFormat = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const dayFormat = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short" });
const zoneFormat = new Intl.DateTimeFormat("en", { timeZoneName: "short" });

/** @param {number | string} time */
export function clock(time) {
  return clockFormat.format(new Date(time));
}

/** @param {number | string} time */
export function day(time) {
  return dayFormat.format(new Date(time));
}

/**
 * The time of day, with the date unless it is today's.
 * @param {number | string} time
 */
export function moment(time) {
  return new Date(time).toDateString() === new Date().toDateString() ? clock(time) : `${day(time)} ${clock(time)}`;
}

/** @param {{ from: number, to: number }} span */
export function period({ from, to }) {
  const zone = zoneFormat.formatToParts(to).find((part) => part.type === "timeZoneName")?.value;
  return `${moment(from)} – ${day(from) === day(to) ? clock(to) : `${day(to)} ${clock(to)}`} ${zone}`;
}

/** @param {string} text */
export function capitalize(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * Turns a code such as "log_line_too_long" into words.
 * @param {string} code
 */
export function words(code) {
  return capitalize(code.replace(/[-_]/g, " ").replace(/\b(cpu|api|oom|rbac)\b/g, (word) => word.toUpperCase()));
}

/** @param {Partial<KubeObject>} object */
export function objectName({ namespace, name, uid }) {
  if (!name) return uid || "(unnamed)";
  return namespace ? `${namespace}/${name}` : name;
}

/** @param {string} kind */
export function kindName(kind) {
  return kind || "Unknown kind";
}

const coreKinds = new Set(
  `ConfigMap Endpoints Event LimitRange Namespace Node PersistentVolume PersistentVolumeClaim Pod PodTemplate
  ReplicationController ResourceQuota Secret Service ServiceAccount`.split(/\s+/),
);

/**
 * A kind's group as the API's filter takes it. An empty one is the core group, or one that the log did not give.
 * @param {Partial<Kind>} kind
 */
export function groupOf({ group, kind = "" }) {
  return group || (coreKinds.has(kind) ? "core" : undefined);
}

/**
 * A kind with its group, as kubectl writes it.
 * @param {Partial<Kind>} kind
 */
export function qualifiedKind({ group, kind = "" }) {
  return group ? `${kindName(kind)}.${group}` : kindName(kind);
}

/**
 * Gives a function that names a kind, with its group where another of these kinds has the same name.
 * @param {Partial<Kind>[]} kinds
 * @returns {(kind: Partial<Kind>) => string}
 */
export function kindNamer(kinds) {
  const grouped = kinds.filter(groupOf);
  const lastGroup = new Map(grouped.map(({ kind, group }) => [kind, group]));
  const shared = new Set(grouped.filter(({ kind, group }) => lastGroup.get(kind) !== group).map(({ kind }) => kind));
  return (each) => (shared.has(each.kind) ? qualifiedKind(each) : kindName(each.kind ?? ""));
}

const taskTitles = new Map([
  ["(start-up)", "Before the first task"],
  ["(wind-down)", "After the last task"],
  ["(fork)", "An unidentified process"],
  ["(unseen)", "Processes too brief to see"],
  ["", "Not tied to a task"],
]);

/** @param {string} name */
export function taskTitle(name) {
  return taskTitles.get(name) ?? name;
}

/**
 * The step that failed and the class of its error, as far as they are known: "sign: exit code 1".
 * @param {{ failed_task?: string, error_class?: string }} failure
 */
export function failure({ failed_task, error_class }) {
  return [failed_task && taskTitle(failed_task), error_class?.replace(/^exit-/, "exit code ")]
    .filter(Boolean)
    .join(": ");
}

/** @param {Program} program */
export function programName({ tool, detail, version }) {
  return [tool || "unknown", detail, version].filter(Boolean).join(" ");
}

/**
 * Drops the import path from a Go function's name, but for the directory that distinguishes one "v1" from another.
 * @param {string} name
 */
export function shortFunction(name) {
  return name.replace(/^[^([]*?\/(?=(?:[^/([]+\/v\d\w*\.|[^/([]+(?:[([]|$)))/, "");
}
