import assert from "node:assert/strict";
import { test } from "node:test";
import { packLanes } from "../js/chart/lanes.js";
import { units, valueTicks } from "../js/chart/scale.js";
import { increases } from "../js/chart/scrapes.js";
import { gapsIn, linePath } from "../js/chart/shapes.js";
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
  assert.deepEqual(gapsIn(intervals), [{ from: 2000, to: 9000 }]);
  const path = linePath({ from: 0, to: 10_000 }, 4, intervals, [1, 2, 4]);
  assert.equal(path, "M0.0,750.0 100.0,750.0 100.0,500.0 200.0,500.0M900.0,0.0 1000.0,0.0");
});

test("a counter that falls has started again", () => {
  assert.deepEqual(increases([5, 9, 2, 2]), [NaN, 4, 2, 0]);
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
