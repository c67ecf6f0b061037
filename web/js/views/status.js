// The profiler itself: what it watches, what it can see, its rules, and its cost.

import { apiURL } from "../api.js";
import { h } from "../dom.js";
import { bytes, capitalize, duration, moment, number, period, plural, words } from "../format.js";
import { icon } from "../parts/controls.js";
import { sourceTitle, empty } from "../parts/empty.js";
import { dash, table } from "../parts/table.js";
import { badge, card, columns, command, facts, prose } from "../parts/text.js";
import { parseTime } from "../range.js";
/** @import { Tone } from "../parts/text.js" */
/** @import { DataSource, Rule, Status } from "../types.js" */

/** @type {Record<string, [label: string, tone: Tone] | undefined>} */
const ruleStates = {
  armed: ["Ready", "good"],
  holding: ["Pending", "info"],
  cooling: ["Cooling down", "info"],
  spent: ["Hourly limit reached", "warning"],
  blind: ["No data", "warning"],
};

/** @type {import("./index.js").View} */
export async function statusView({ status }) {
  const anonymous = {
    href: apiURL("recording", { anonymize: "true" }),
    download: true,
    title: "Namespaces and object names are replaced",
  };
  return {
    title: "Status",
    actions: h("a.button", anonymous, icon("download"), "Download an anonymized recording"),
    body: [
      sourcesCard(status.abilities ?? []),
      columns(watchedCard(status), costCard(status)),
      rulesCard(status.rules ?? []),
      dropsCard(Object.entries(status.drops ?? {})),
    ],
  };
}

/** @param {DataSource[]} sources */
function sourcesCard(sources) {
  const working = sources.filter((source) => source.working).length;
  const rows = table(
    [
      { title: "Check", cell: ({ name }) => h("strong", { title: name }, sourceTitle(name)) },
      {
        title: "State",
        cell: (source) =>
          source.working ? badge("Working", "good") : source.optional ? badge("Off") : badge("Unavailable", "warning"),
      },
      {
        title: "Why",
        type: "text",
        cell: ({ why, remedy }) => [
          h("p", {}, prose(why)),
          remedy &&
            h(
              "div",
              {},
              h("strong", {}, "How to fix: "),
              remedy.startsWith("kubectl ") ? command(remedy) : prose(remedy),
            ),
        ],
      },
    ],
    sources.toSorted((a, b) => Number(a.working) - Number(b.working)),
  );
  return card(
    { title: "Data sources and outputs", note: sources.length > 0 && `${working} of ${sources.length} work` },
    sources.length ? rows : empty("Nothing is known yet", "The profiler checks each one in its first seconds."),
  );
}

/** @param {Status} status */
function watchedCard({ pod, operator, node, recognized_as }) {
  const started = parseTime(operator?.started);
  return card(
    { title: "The operator" },
    facts([
      ["Operator", operator?.pid ? `${operator.tool}, PID ${operator.pid}` : "Not found"],
      ["Recognised as", recognized_as],
      ["controller-runtime", operator?.controller_runtime],
      ["Started", started !== undefined && moment(started)],
      ["Container", pod?.container],
      ["Restarts", pod?.name && number(pod.restarts)],
      ["Lease", operator?.lease || (pod?.name && operator?.leader === undefined && "No leader election seen")],
      ["Node", pod?.node],
      ["Machine", node.cpus > 0 && `${plural(node.cpus, "CPU")}, ${bytes(node.memory_bytes)}`],
    ]),
  );
}

/** @param {Status} status */
function costCard({ cost, version, recorded, time, started }) {
  const uptime = (Date.parse(time) - Date.parse(started)) / 1000;
  const [from, to] = [parseTime(recorded.from), parseTime(recorded.to)];
  return card(
    { title: "The profiler's own cost", note: version && `version ${version}` },
    facts([
      ["Mean CPU", uptime >= 1 && `${number((1000 * cost.cpu_seconds) / uptime)} millicores`],
      ["Memory (RSS)", bytes(cost.rss_bytes)],
      ["Running for", duration(Math.round(uptime))],
      ["Recording", bytes(cost.recording_bytes)],
      ["It covers", from !== undefined && to !== undefined && period({ from, to })],
    ]),
  );
}

/** @param {Rule[]} rules */
function rulesCard(rules) {
  if (!rules.length) return null;
  return card(
    { title: "Capture rules" },
    table(
      [
        { title: "Rule", cell: ({ name }) => h("code", {}, name) },
        { title: "State", cell: ({ state }) => badge(...(ruleStates[state] ?? [capitalize(state), "neutral"])) },
        { title: "Threshold", type: "text", cell: (rule) => capitalize(rule.threshold) },
        { title: "Why", type: "text", cell: (rule) => prose(capitalize(rule.why)) },
        { title: "Last fired", type: "figure", cell: ({ last_fired }) => (last_fired ? moment(last_fired) : dash) },
        { title: "Left this hour", type: "figure", cell: (rule) => number(rule.budget_left) },
      ],
      rules,
    ),
  );
}

/** @param {[cause: string, count: number][]} drops */
function dropsCard(drops) {
  if (!drops.length) return card({ title: "Dropped data", note: "none since the profiler started" });
  return card(
    { title: "Dropped data", note: "since the profiler started" },
    table(
      [
        { title: "Cause", type: "text", cell: ([cause]) => words(cause) },
        { title: "Count", type: "figure", cell: ([, count]) => number(count) },
      ],
      drops,
    ),
  );
}
