import assert from "node:assert/strict";
import { test } from "node:test";
import { bandsOf, packLanes } from "../js/chart/lanes.js";
import { rates } from "../js/chart/load-series.js";
import { units, valueTicks } from "../js/chart/scale.js";
import { bandPath, gapsIn, linePath } from "../js/chart/shapes.js";
import { memoryAreas } from "../js/chart/usage-charts.js";
import { layersOf } from "../js/chart/usage-series.js";
import { sampleIntervals } from "../js/views/caches.js";

test("an axis ends on a round value of its unit", () => {
  assert.deepEqual(valueTicks(500 << 20, units.bytes).map(units.bytes.format), [
    "0 B",
    "128 MiB",
    "256 MiB",
    "384 MiB",
    "512 MiB",
  ]);
  assert.deepEqual(valueTicks(1.2, units.cores), [0, 0.5, 1, 1.5]);
  assert.deepEqual(valueTicks(0, units.count), [0, 1, 2]);
});

test("a line breaks where samples are missing", () => {
  const intervals = [0, 1000, 9000].map((from) => ({ from, to: from + 1000 }));
  assert.deepEqual(gapsIn({ from: 0, to: 10_000 }, intervals), [{ from: 2000, to: 9000 }]);
  const path = linePath({ from: 0, to: 10_000 }, 4, intervals, [1, 2, 4]);
  assert.equal(path, "M0.0,750.0 100.0,750.0 100.0,500.0 200.0,500.0M900.0,0.0 1000.0,0.0");
});

test("the ends of a span that have no samples are gaps", () => {
  const span = { from: 0, to: 60_000 };
  assert.deepEqual(gapsIn(span, []), [span]);
  assert.deepEqual(gapsIn(span, [{ from: 20_000, to: 30_000 }]), [
    { from: 0, to: 20_000 },
    { from: 30_000, to: 60_000 },
  ]);
  assert.deepEqual(gapsIn(span, [{ from: 1000, to: 58_000 }]), []);
});

test("an interval without metrics is unknown, and breaks an area", () => {
  /** @type {any[]} */
  const load = [{ api_requests: 10 }, { api_requests: 0, count_only: true }, { api_requests: 5 }];
  const values = rates(
    load.map((each) => ({ ...each, interval_seconds: 5 })),
    (each) => each.api_requests,
  );
  assert.deepEqual(values, [2, NaN, 1]);
  const intervals = [0, 1, 2].map((from) => ({ from, to: from + 1 }));
  assert.equal(bandPath({ from: 0, to: 3 }, 2, intervals, [0, 0, 0], values).match(/Z/g)?.length, 2);
});

test("the layers of memory add up to the container's figure, whether the processes' is higher or lower", () => {
  /** @type {any[]} */
  const usage = [700, 900].map((held) => ({
    memory_bytes: { operator: 200, reconciles: 400, shared: 200, unattributed: 0 },
    container: { memory_bytes: held },
  }));
  const areas = memoryAreas(usage, "account");
  assert.deepEqual(
    [0, 1].map((i) => areas.reduce((sum, { values }) => sum + values[i], 0)),
    [700, 900],
  );
});

test("a band holds one kind of one group, and many kinds share the last", () => {
  /** @param {object[]} kinds */
  const names = (kinds) => bandsOf(/** @type {any} */ (kinds)).map(([name, members]) => `${name} ${members.length}`);
  const shared = [
    { kind: "Service", group: "" },
    { kind: "Service", group: "knative.dev" },
    { kind: "Route", group: "knative.dev" },
  ];
  assert.deepEqual(names(shared), ["Route 1", "Service 1", "Service.knative.dev 1"]);
  assert.equal(names(Array.from({ length: 100 }, (_, i) => ({ kind: `K${i}` }))).at(-1), "89 more kinds 89");
});

test("there are as many lanes as reconciles ran at once", () => {
  const { bars, lanes } = packLanes([
    { from: 5, to: 9 },
    { from: 0, to: 5 },
    { from: 2, to: 7 },
  ]);
  assert.deepEqual([lanes, bars.map(({ lane }) => lane)], [2, [0, 1, 0]]);
});

test("every split adds up to the same total, also with more parts than colours", () => {
  const parts = [1, 2, 3, 4, 5, 6, 7].map((n) => ({ kind: `K${n}`, tool: `t${n}`, cpu_seconds: n, memory_bytes: 0 }));
  /** @type {any} */
  const usage = {
    cpu_seconds: { operator: 10, reconciles: 28, shared: 3, unattributed: 1 },
    kinds: parts,
    tools: parts,
  };
  for (const split of /** @type {const} */ (["account", "kind", "tool"])) {
    const total = layersOf([usage], split).reduce((sum, layer) => sum + layer.read(usage, "cpu_seconds"), 0);
    assert.equal(total, 42, split);
  }
});

test("a sample of the caches holds until the next, for five minutes at most, and within the span", () => {
  const samples = [-30, 10, 20, 500].map((seconds) => ({ time: new Date(seconds * 1000).toISOString() }));
  assert.deepEqual(
    sampleIntervals(samples, { from: 0, to: 600_000 }).map(({ from, to }) => `${from / 1000}-${to / 1000}`),
    ["0-10", "10-20", "20-320", "500-600"],
  );
});
