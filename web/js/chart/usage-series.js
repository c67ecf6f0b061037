// Splits usage into the layers of a stacked chart. However it is split, the layers add up to the same total.

import { kindNamer } from "../format.js";
import { groupBy } from "../group.js";
/** @import { Account, Cost, Usage } from "../types.js" */

/** @typedef {"account" | "kind" | "tool"} Split */
/** @typedef {{ name: string, colour: string, read: (usage: Usage, measure: keyof Cost) => number }} Layer */

/** @type {Record<Account, { name: string, colour: string }>} */
export const accounts = {
  operator: { name: "Operator", colour: "blue" },
  reconciles: { name: "Reconciles", colour: "orange" },
  shared: { name: "Shared helpers", colour: "purple" },
  unattributed: { name: "Not tied to a reconcile", colour: "grey" },
};

/** The colours that no account beside them has, in an order that keeps neighbours distinct. */
export const partColours = ["orange", "green", "yellow", "sky", "vermilion"];

/** @param {{ time: string, interval_seconds: number }[]} usage */
export function usageIntervals(usage) {
  return usage.map(({ time, interval_seconds }) => {
    const to = Date.parse(time);
    return { from: to - interval_seconds * 1000, to };
  });
}

/**
 * @param {Usage[]} usage
 * @param {Split} split
 * @returns {Layer[]}
 */
export function layersOf(usage, split) {
  const [operator, reconciles, shared, unattributed] = /** @type {Account[]} */ (Object.keys(accounts)).map(
    accountLayer,
  );
  if (split === "account") return [operator, reconciles, shared, unattributed];
  if (split === "kind") {
    const nameOf = kindNamer(usage.flatMap((u) => u.kinds ?? []));
    const kinds = partLayers(usage, (u) => u.kinds?.map((part) => ({ ...part, name: nameOf(part) })) ?? []);
    return [operator, ...kinds, restLayer("Other kinds", "slate", [reconciles], kinds), shared, unattributed];
  }
  const tools = partLayers(usage, (u) => u.tools?.map((part) => ({ ...part, name: part.tool || "unknown" })) ?? []);
  // The tools include the operator's wrappers, which its account holds too.
  const children = [reconciles, shared, unattributed];
  const wrappers = restLayer("", "", tools, children);
  const alone = restLayer(operator.name, operator.colour, [operator], [wrappers]);
  return [alone, ...tools, restLayer("Other", "grey", children, tools)];
}

/**
 * @param {Account} account
 * @returns {Layer}
 */
function accountLayer(account) {
  return { ...accounts[account], read: (usage, measure) => usage[measure][account] };
}

/**
 * A layer for each of the parts with the largest share of CPU and memory. They are ordered by name, so that they keep
 * their colours when their ranks change.
 * @param {Usage[]} usage
 * @param {(usage: Usage) => (Cost & { name: string })[]} partsOf
 * @returns {Layer[]}
 */
function partLayers(usage, partsOf) {
  const partsAt = new Map(usage.map((u) => [u, partsOf(u)]));
  // The API adds up the smallest parts as "other", which the rest layer stands for.
  const all = [...partsAt.values()].flat().filter((part) => part.name !== "other");
  const [cpu, memory] = [sum(all, "cpu_seconds") || 1, sum(all, "memory_bytes") || 1];
  return [...groupBy(all, (part) => part.name)]
    .map(([name, parts]) => ({ name, weight: sum(parts, "cpu_seconds") / cpu + sum(parts, "memory_bytes") / memory }))
    .sort((a, b) => b.weight - a.weight)
    .slice(0, partColours.length)
    .sort((a, b) => a.name.localeCompare(b.name))
    .map(({ name }, i) => ({
      name,
      colour: partColours[i],
      read: (u, measure) => sum(partsAt.get(u)?.filter((part) => part.name === name) ?? [], measure),
    }));
}

/**
 * What some layers hold beyond others.
 * @param {string} name
 * @param {string} colour
 * @param {Layer[]} whole
 * @param {Layer[]} taken
 * @returns {Layer}
 */
function restLayer(name, colour, whole, taken) {
  /** @type {Layer["read"]} */
  const read = (usage, measure) => {
    const [all, part] = [whole, taken].map((layers) =>
      layers.reduce((total, layer) => total + layer.read(usage, measure), 0),
    );
    return all - part > 1e-6 ? all - part : 0;
  };
  return { name, colour, read };
}

/**
 * @param {Cost[]} parts
 * @param {keyof Cost} measure
 */
function sum(parts, measure) {
  return parts.reduce((total, part) => total + part[measure], 0);
}
