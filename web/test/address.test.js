import assert from "node:assert/strict";
import { test } from "node:test";
import { momentOf, moveSpan, pollDelay, resolveRange, spanParams } from "../js/range.js";
import { hrefForAPI, hrefWith, objectHref, parseRoute } from "../js/route.js";
import { leaderCommand } from "../js/shell/identity.js";

/** @param {string} hash */
function standAt(hash) {
  Reflect.set(globalThis, "location", { hash });
}

/** @param {string} clock */
const at = (clock) => `2026-03-01T${clock}Z`;

/**
 * @param {Record<string, string>} params
 * @param {string} [mode]
 */
function resolve(params, mode = "pod") {
  const status = { mode, time: at("12:00:00"), recorded: { from: at("10:00:00"), to: at("11:59:00") } };
  const { from, to, live, preset } = resolveRange(params, /** @type {any} */ (status));
  return { ...spanParams({ from, to }), live, preset };
}

test("the range follows the profiler's clock until it is paused", () => {
  assert.deepEqual(resolve({}), { from: at("11:45:00"), to: at("12:00:00"), live: true, preset: "15m" });
  assert.deepEqual(resolve({ range: "5m", to: at("11:00:00") }), {
    from: at("10:55:00"),
    to: at("11:00:00"),
    live: false,
    preset: "5m",
  });
});

test("a preset reaches back no further than the recording", () => {
  assert.equal(resolve({ range: "24h" }).from, at("10:00:00"));
  assert.deepEqual(resolve({}, "view"), { from: at("10:00:00"), to: at("11:59:00"), live: false, preset: "all" });
});

test("a damaged address falls back to the defaults", () => {
  assert.deepEqual(resolve({ range: "constructor", from: "soon", to: "" }), resolve({}));
  assert.equal(resolve({ from: at("11:30:00"), to: at("11:00:00") }).from, at("10:45:00"));
  assert.equal(parseRoute("#/profiles/%E0%A4%A").id, "%E0%A4%A");
});

test("moving the range stops at the present", () => {
  assert.deepEqual(moveSpan({ from: 100, to: 200 }, { scale: 2 }, 1000), { from: 50, to: 250 });
  assert.deepEqual(moveSpan({ from: 100, to: 200 }, { shift: 0.5 }, 220), { from: 120, to: 220 });
});

test("long ranges and slow answers are polled less often", () => {
  const minutes = (/** @type {number} */ n) => ({ from: 0, to: n * 60_000 });
  const delays = [
    pollDelay(minutes(1), 10),
    pollDelay(minutes(15), 10),
    pollDelay(minutes(15), 1000),
    pollDelay(minutes(1440), 10),
  ];
  assert.deepEqual(delays, [3000, 5000, 10_000, 60_000]);
});

test("a finding's link opens the view of its route", () => {
  standAt("#/findings?range=1h");
  for (const [path, href] of [
    ["captures/a%2Fb", "#/profiles/a%2Fb?range=1h"],
    ["reconciles/7", "#/reconciles/7?range=1h"],
    ["reconciles?kind=K", "#/timeline?range=1h&kind=K"],
    ["reconciles?kind=K&name=a%26b", "#/object?range=1h&kind=K&name=a%26b"],
    ["operator-metrics", "#/operator?range=1h"],
    ["https://example.com/", "#/https:?range=1h"],
  ]) {
    assert.equal(hrefForAPI(path), href);
  }
});

test("a link with a range of its own replaces both ends of the current one", () => {
  standAt(`#/findings?from=${at("09:00:00")}&to=${at("09:10:00")}`);
  assert.equal(hrefForAPI(`usage?from=${at("11:00:00")}`), `#/overview?from=${at("11:00:00")}`);
});

test("a link to a moment opens the minutes before it, and keeps the moment whole", () => {
  standAt("#/findings?range=1h");
  const moment = at("11:00:00.000500");
  const { params } = parseRoute(hrefForAPI(`caches?at=${moment}`));
  assert.deepEqual(params, { from: at("10:55:00"), to: at("11:00:00"), at: moment });
  assert.equal(momentOf(params, /** @type {any} */ ({})), moment);
});

test("a link to an object has its group", () => {
  standAt("#/objects");
  const object = { group: "", kind: "Service", namespace: "shop", name: "web", uid: "" };
  assert.equal(objectHref(object), "#/object?group=core&kind=Service&namespace=shop&name=web");
  assert.match(objectHref({ ...object, group: "knative.dev" }), /group=knative.dev&/);
  assert.doesNotMatch(objectHref({ ...object, kind: "Widget" }), /group/);
});

test("a new sort order starts at the first page", () => {
  standAt("#/objects?q=a&pages=x+y");
  assert.equal(hrefWith({ sort: "runs" }), "#/objects?q=a&sort=runs");
});

test("only a Kubernetes name gets into a command", () => {
  assert.match(
    leaderCommand("ops", "lock.example.com"),
    /^kubectl -n ops port-forward .* get lease lock\.example\.com /,
  );
  assert.match(leaderCommand("ops", "$(reboot)"), / get lease LEASE /);
  assert.match(leaderCommand("ops", "lock", 7072), / 7072$/);
});
