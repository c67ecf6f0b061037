// What to say where no finding is open. It is an all-clear only where nothing kept the profiler from finding a fault.

import { h } from "../dom.js";
import { duration, plural } from "../format.js";
import { isPast, parseTime } from "../range.js";
import { hrefTo } from "../route.js";
import { isPartial } from "./coverage.js";
import { sourceTitle, unavailableSources } from "./empty.js";
import { badge, link, prose } from "./text.js";
/** @import { FindingCheck, List } from "../types.js" */
/** @import { Context } from "../views/index.js" */

/** Most faults must last about this long to be reported. */
const warmUp = 120_000;

/** The data sources without which a fault can go unnoticed. */
const essential = [
  "processes",
  "process-details",
  "logs",
  "log-level",
  "pprof",
  "memory",
  "operator-metrics",
  "recording",
];

/**
 * @param {Context} context
 * @param {boolean} troubled Whether the range has an incident, or a finding that has cleared.
 */
export async function noFindings(context, troubled) {
  const { range, status, coverage, now } = context;
  const age = now - (parseTime(status.recorded.from) ?? now);
  const past = isPast(range, status);
  if (range.live && age < warmUp) {
    const watched = duration(Math.round(age / 1000));
    return entry("Too early", `The profiler has watched for ${watched}. Most faults take up to two minutes to show.`);
  }
  if (!coverage?.recorded_seconds) return entry("No data", "Nothing was recorded, so nothing could be found.");

  const checks = await loadChecks(context);
  const unchecked = checks.filter(({ state }) => state === "unchecked");
  const missing = unavailableSources(status, essential).filter(({ optional }) => !optional);
  const limits = [
    !past &&
      missing.length > 0 &&
      h(
        "p.muted",
        {},
        `Not monitored: ${missing.map(({ name }) => sourceTitle(name)).join(" · ")}. `,
        link(hrefTo("status"), "How to fix"),
      ),
    unchecked.length > 0 &&
      h(
        "details.muted",
        {},
        h("summary", {}, `${unchecked.length} of ${plural(checks.length, "check")} could not be made`),
        h(
          "ul.bullets",
          {},
          unchecked.map(({ code, why = "" }) => h("li", {}, h("code", {}, code), " ", prose(why))),
        ),
      ),
  ];
  if (past) return entry("None in this range", "No finding was open at the end of this range.", limits);
  if (troubled) return entry("None open", "No finding is open.", limits);
  const complete =
    checks.every(({ state }) => state === "clear" || state === "off") && !missing.length && age >= warmUp;
  if (complete && !status.operator?.condition && !isPartial(range, coverage, status)) {
    return entry("All clear", "Every check has passed, and there has been no incident.", null, "good");
  }
  return entry("No findings", "The profiler has found no fault in what it could check.", limits);
}

/** @type {{ checks: FindingCheck[], at: number } | undefined} */
let latest;

/**
 * The sidecar diagnoses the recording anew to answer, so a live page asks only once a minute.
 * @param {Context} context
 */
async function loadChecks({ get, range, now }) {
  if (range.live && latest && now - latest.at < 60_000) return latest.checks;
  /** @type {List<FindingCheck>} */
  const { items: checks } = await get("checks", range.query);
  if (range.live) latest = { checks, at: now };
  return checks;
}

/**
 * @param {string} label
 * @param {string} headline
 * @param {import("../dom.js").Content} [more]
 * @param {import("./text.js").Tone} [tone]
 */
function entry(label, headline, more, tone = "neutral") {
  return h(
    "article.entry.verdict",
    { class: tone },
    h("div.entry-kind", {}, badge(label, tone)),
    h("div.entry-text", {}, h("h3", {}, headline), more),
  );
}
