import assert from "node:assert/strict";
import { test } from "node:test";
import { bytes, cores, duration, objectName, percent, shortFunction } from "../js/format.js";

test("a figure that rounds up moves to the next unit", () => {
  assert.deepEqual([0, 1023, 1023.9, 1536, 512 << 20, -3 << 20].map(bytes), [
    "0 B",
    "1,023 B",
    "1 KiB",
    "1.5 KiB",
    "512 MiB",
    "-3 MiB",
  ]);
  assert.deepEqual([0, 0.0421, 0.9999, 59.99, 125, 3599.9, 86_399, -0.5].map(duration), [
    "0 s",
    "42.1 ms",
    "1 s",
    "1 min",
    "2 min 5 s",
    "1 h",
    "1 d",
    "-500 ms",
  ]);
});

test("cores and percentages", () => {
  assert.deepEqual([0.0004, 0.25, 0.9999, 2].map(cores), ["0 cores", "0.25 cores", "1 core", "2 cores"]);
  assert.deepEqual([0, 0.001, 0.456, 1].map(percent), ["0%", "<1%", "46%", "100%"]);
});

test("an object without a name goes by its UID", () => {
  const objects = [{ namespace: "a", name: "b" }, { name: "b" }, { namespace: "a", uid: "u" }, {}];
  assert.deepEqual(objects.map(objectName), ["a/b", "b", "u", "(unnamed)"]);
});

test("a function loses its import path", () => {
  for (const [name, short] of [
    ["main.grow", "main.grow"],
    ["net/http.(*conn).serve", "http.(*conn).serve"],
    ["k8s.io/api/core/v1.(*ConfigMap).Unmarshal", "core/v1.(*ConfigMap).Unmarshal"],
    ["example.com/a/queue.(*Typed[example.com/b/c.Request]).Get", "queue.(*Typed[example.com/b/c.Request]).Get"],
  ]) {
    assert.equal(shortFunction(name), short);
  }
});
