// What a reader must know before trusting the page, whichever view it is.

import { Busy } from "../api.js";
import { h } from "../dom.js";
import { capitalize, duration, moment, period } from "../format.js";
import { isPartial } from "../parts/coverage.js";
import { widenRange } from "../parts/empty.js";
import { command, prose } from "../parts/text.js";
import { isPast, parseTime, present } from "../range.js";
import { forwardCommand, leaderCommand, onStandby } from "./identity.js";
/** @import { Range } from "../range.js" */
/** @import { Coverage, Status } from "../types.js" */

/**
 * @param {Status} status
 * @param {Range} [range]
 */
export function conditionNotice(status, range) {
  const { operator, mode } = status;
  if (!operator?.condition_summary || operator.condition === "standby" || (range && isPast(range, status))) return null;
  const when = mode === "view" && h("strong", {}, "When the recording ended: ");
  return h("div.notice.critical", {}, h("p", {}, when, prose(operator.condition_summary)));
}

/** @param {Status} status */
export function standbyNotice({ pod, operator, mode, dashboard_port }) {
  if (!onStandby(operator) || mode === "view") return null;
  return h(
    "div.notice.warning",
    {},
    h(
      "p",
      {},
      h("strong", {}, "This replica is on standby."),
      " It waits for the leader lease, which after a crash can still be its own. To reach the replica that holds it:",
    ),
    command(leaderCommand(pod?.namespace, operator?.lease, dashboard_port)),
  );
}

/**
 * Keeps an empty list or a low total from being read as a quiet operator.
 * @param {Range} range
 * @param {Coverage} coverage
 * @param {Status} status
 */
export function coverageNotice(range, coverage, status) {
  const seconds = coverage.recorded_seconds;
  if (seconds > 0 && !isPartial(range, coverage, status)) return null;
  const [from, to] = [parseTime(status.recorded.from), parseTime(status.recorded.to)];
  return h(
    "div.notice.neutral.coverage",
    {},
    seconds > 0
      ? h(
          "p",
          {},
          h("strong", {}, `Only ${duration(Math.round(seconds))} of this range was recorded.`),
          " The figures cover that part.",
        )
      : h(
          "p",
          {},
          h("strong", {}, "Nothing was recorded in this range."),
          from !== undefined && to !== undefined && ` The recording covers ${period({ from, to })}. `,
          widenRange({ range, status }),
        ),
  );
}

/** @param {string[]} [notes] */
export function serverNotes(notes) {
  if (!notes?.length) return null;
  return h(
    "div.notice.info.notes",
    {},
    notes.map((note) => h("p", {}, prose(capitalize(note)))),
  );
}

/**
 * @param {Error} error
 * @param {Status | undefined} status
 */
export function interruptionNotice(error, status) {
  const shown = status && ` This is how things stood at ${moment(present(status))}.`;
  if (error instanceof Busy) {
    return h(
      "div.notice.warning.interruption",
      { role: "status" },
      h("p", {}, h("strong", {}, "The profiler is busy: "), `${error.message}.`, shown, " The page keeps trying."),
    );
  }
  const forward = forwardCommand(status);
  return h(
    "div.notice.critical.interruption",
    { role: "alert" },
    h(
      "p",
      {},
      h("strong", {}, "The connection to the profiler is lost."),
      shown,
      " The page resumes by itself once the profiler answers.",
      forward && " If the port-forward has dropped, start it again:",
    ),
    forward && command(forward),
  );
}
