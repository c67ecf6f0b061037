// The work queues, as read from the operator's memory: their state at one moment, and the workers' time over the range.

import { h } from "../dom.js";
import { duration, elapsed, moment, number, percent, plural, shortFunction } from "../format.js";
import { goroutinePlace } from "../parts/capture-summary.js";
import { csvButton, latestButton, menu } from "../parts/controls.js";
import { empty, notRead } from "../parts/empty.js";
import { loopCausesCard } from "../parts/loop-causes.js";
import { objectColumn } from "../parts/reconciles.js";
import { dash, firstRows, meter, table } from "../parts/table.js";
import { card, columns, estimate, link } from "../parts/text.js";
import { momentOf } from "../range.js";
import { hrefTo, hrefWith } from "../route.js";
/** @import { Content } from "../dom.js" */
/** @import { Column } from "../parts/table.js" */
/** @import { ControllerWork, Queue, QueuedObject, Snapshot, Work } from "../types.js" */
/** @import { Context, View } from "./index.js" */

/** @typedef {{ controller: string, group?: string, kind?: string }} Owner */

const rowsShown = 10;

/** @type {View} */
export async function queuesView(context) {
  const { get, params, range } = context;
  const at = momentOf(params, range);
  /** @type {[Snapshot<Queue>, Work, Content]} */
  const [sample, work, loops] = await Promise.all([
    get("queues", { at }),
    get("work", range.query),
    loopCausesCard(context),
  ]);
  /** @param {Owner} owner */
  const picked = ({ controller }) => !params.controller || controller === params.controller;
  const queues = sample.items.filter(picked);
  const busy = work.items.filter(picked);
  const now = Date.parse(sample.time ?? "");
  const overRange = [loops, columns(workCard(busy), waitsCard(busy))];
  const atMoment = [
    queuesCard(context, sample, queues, work),
    inProgressCard(queues, now),
    columns(waitingCard(queues, now), failingCard(queues)),
  ];
  return { title: "Queues", body: params.at ? [atMoment, overRange] : [overRange, atMoment] };
}

/** @param {Owner} owner */
function controllerName({ controller }) {
  return controller || "(unnamed)";
}

/**
 * @param {Context} context
 * @param {Snapshot<Queue>} sample
 * @param {Queue[]} queues
 * @param {Work} work
 */
function queuesCard(context, { time, items }, queues, work) {
  const { params } = context;
  if (!time) return card({ title: "Queues", actions: latestButton(params) }, notRead(context, "queues"));
  /** @param {Owner} owner */
  const keyOf = ({ controller, kind = "" }) => `${controller}\n${kind}`;
  const workByQueue = new Map(work.items.map((each) => [keyOf(each), each]));
  /** @param {Queue} queue */
  const workOf = (queue) => workByQueue.get(keyOf(queue));
  /** @param {Queue} queue */
  const load = (queue) => queue.depth + queue.in_work.length + (queue.failing?.length ?? 0);
  const active = queues
    .filter((queue) => params.controller || load(queue) || queue.delayed || workOf(queue))
    .toSorted((a, b) => load(b) - load(a) || (workOf(b)?.worker_seconds ?? 0) - (workOf(a)?.worker_seconds ?? 0));
  const [rows, more] = firstRows(active);
  const names = [...new Set(items.map(({ controller }) => controller))].filter(Boolean);
  const idle = queues.length - active.length;
  /** @param {Queue} queue */
  const workers = ({ in_work: { length }, workers: all }) =>
    all ? meter(`${length} of ${all}`, length / all) : number(length);
  /** @param {(work: ControllerWork) => string} format @returns {(queue: Queue) => Content} */
  const sampled = (format) => (queue) => {
    const done = workOf(queue);
    return done ? estimate(format(done)) : dash;
  };
  const list = table(
    [
      {
        title: "Controller",
        type: "name",
        cell: (q) => [
          link(hrefWith({ controller: q.controller }), controllerName(q)),
          " ",
          h("span.muted", {}, q.kind),
        ],
      },
      { title: "Busy workers", type: "figure", cell: workers },
      { title: "Ready", type: "figure", hint: "Objects that wait for a worker", cell: (q) => number(q.depth) },
      {
        title: "Delayed",
        type: "figure",
        hint: "Objects that wait out a back-off or a timer",
        cell: (q) => number(q.delayed),
      },
      {
        title: "Sampled runs",
        type: "figure",
        cell: sampled((c) => number(Math.round(c.sampled_runs))),
      },
      { title: "Worker time", type: "figure", cell: sampled((c) => duration(c.worker_seconds)) },
    ],
    rows,
  );
  return card(
    {
      title: `Queues at ${moment(time)}`,
      note:
        work.interval_seconds > 0 && `estimates are from ${duration(Math.round(work.interval_seconds))} of the range`,
      actions: [
        latestButton(params),
        menu(params, "controller", "Controller", [
          ["", "All controllers"],
          ...names.map((name) => /** @type {[string, string]} */ ([name, name])),
        ]),
        csvButton("queues", { at: time }),
      ],
    },
    rows.length
      ? [list, more, idle > 0 && h("p.muted.footnote", {}, `Not listed: ${plural(idle, "idle queue")}.`)]
      : empty(idle ? `Idle: ${plural(idle, "queue")}` : "No work queue was found", ""),
  );
}

/**
 * The first few of all the owners' items, each with its owner.
 * @template {Owner} O
 * @template T
 * @param {O[]} owners
 * @param {(owner: O) => T[] | undefined} itemsOf
 * @param {(item: T) => number} rank The highest comes first.
 */
function top(owners, itemsOf, rank) {
  return owners
    .flatMap((owner) => (itemsOf(owner) ?? []).map((item) => ({ ...item, owner })))
    .sort((a, b) => rank(b) - rank(a))
    .slice(0, rowsShown);
}

/**
 * @param {{ owner: Owner }[]} rows
 * @returns {Column<{ namespace: string, name: string, owner: Owner }>}
 */
function queuedObjectColumn(rows) {
  /** @param {Owner} owner */
  const kindOf = ({ group = "", kind, controller }) => ({ group, kind: kind || controller });
  const column = objectColumn(rows.map(({ owner }) => kindOf(owner)));
  return {
    ...column,
    cell: ({ namespace, name, owner }) => column.cell({ ...kindOf(owner), namespace, name, uid: "" }),
  };
}

/** @param {QueuedObject} object @param {number} now */
function age({ since }, now) {
  return since ? elapsed({ start: since }, now) : 0;
}

/**
 * @param {string} title
 * @param {number} now
 * @returns {Column<QueuedObject>}
 */
function ageColumn(title, now) {
  return { title, type: "figure", cell: (object) => (object.since ? duration(age(object, now)) : dash) };
}

/**
 * @param {Queue[]} queues
 * @param {number} now
 */
function inProgressCard(queues, now) {
  const rows = top(
    queues,
    (queue) => queue.in_work,
    (object) => age(object, now),
  );
  if (!rows.length) return null;
  return card(
    { title: "Being reconciled", note: "the longest first" },
    table(
      [
        queuedObjectColumn(rows),
        ageColumn("For", now),
        { title: "Its worker waits for", cell: ({ worker }) => worker?.waits_for ?? dash },
        { title: "Where", type: "name", cell: ({ worker }) => (worker ? goroutinePlace(worker) : dash) },
      ],
      rows,
    ),
  );
}

/**
 * @param {Queue[]} queues
 * @param {number} now
 */
function waitingCard(queues, now) {
  const rows = top(
    queues,
    (queue) => queue.waiting,
    (object) => age(object, now),
  );
  if (!rows.length) return null;
  return card(
    { title: "Waiting", note: "next in their queues" },
    table([queuedObjectColumn(rows), ageColumn("For", now)], rows),
  );
}

/** @param {Queue[]} queues */
function failingCard(queues) {
  const rows = top(
    queues,
    (queue) => queue.failing,
    (object) => object.failures ?? 0,
  );
  if (!rows.length) return null;
  return card(
    { title: "Failing", note: "retried with back-off since their last success" },
    table(
      [
        queuedObjectColumn(rows),
        { title: "Retries", type: "figure", cell: (o) => h("strong.bad", {}, number(o.failures ?? 0)) },
      ],
      rows,
    ),
  );
}

/** @type {Column<{ worker_seconds: number, owner: ControllerWork }>} */
const workerTimeColumn = {
  title: "Worker time",
  type: "figure",
  hint: "The bar is its part of its controller's",
  cell: ({ worker_seconds: seconds, owner }) => {
    const part = seconds / (owner.worker_seconds || 1);
    return h("span", { title: `${percent(part)} of its controller's` }, meter(estimate(duration(seconds)), part));
  },
};

/** @param {ControllerWork[]} controllers */
function workCard(controllers) {
  const rows = top(
    controllers,
    (c) => c.work,
    (object) => object.worker_seconds,
  );
  if (!rows.length) return null;
  return card(
    { title: "Worker time by object", actions: link(hrefTo("objects", { sort: "worker_seconds" }), "All objects") },
    table(
      [
        queuedObjectColumn(rows),
        { title: "Sampled runs", type: "figure", cell: (o) => estimate(number(Math.round(o.runs))) },
        workerTimeColumn,
      ],
      rows,
    ),
  );
}

/** @param {ControllerWork[]} controllers */
function waitsCard(controllers) {
  const rows = top(
    controllers,
    (c) => c.waits,
    (wait) => wait.worker_seconds,
  );
  if (!rows.length) return null;
  return card(
    { title: "Where workers wait" },
    table(
      [
        {
          title: "Waiting for",
          type: "name",
          cell: ({ waits_for, caller, owner }) => [
            h("div.clip", {}, waits_for === "running" ? "nothing: running" : waits_for),
            h(
              "div.origin.muted.small",
              { title: caller },
              [controllerName(owner), shortFunction(caller)].filter(Boolean).join(" · "),
            ),
          ],
        },
        workerTimeColumn,
      ],
      rows,
    ),
  );
}
