// All of the dashboard's state is in the address, after the "#": the view, the range, and the view's own settings.

import { groupOf } from "./format.js";
import { parseTime, spanParams } from "./range.js";
/** @import { Kind, KubeObject } from "./types.js" */
/** @typedef {Record<string, string | number | undefined>} Params */
/** @typedef {{ view: string, id: string, params: Record<string, string | undefined> }} Route */

/**
 * @param {string} address As in "#/profiles/7?base=3", or an API path.
 * @returns {Route}
 */
export function parseRoute(address) {
  const [path, ...query] = address.replace(/^#?\/?/, "").split("?");
  const [view, id = ""] = path.split("/");
  return { view: view || "overview", id: decode(id), params: Object.fromEntries(new URLSearchParams(query.join("?"))) };
}

/** @param {string} segment */
function decode(segment) {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

export function currentRoute() {
  return parseRoute(location.hash);
}

/**
 * Adds those params that have a value to a path.
 * @param {string} path
 * @param {Params} params
 */
export function withQuery(path, params) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(params)) {
    if (value !== undefined && value !== "") query.set(name, String(value));
  }
  return query.size ? `${path}?${query.toString().replaceAll("%3A", ":")}` : path;
}

/**
 * The path of one record, in the API or among the views.
 * @param {string} list
 * @param {string} id
 */
export function recordPath(list, id) {
  return id ? `${list}/${encodeURIComponent(id)}` : list;
}

/**
 * The address of another view, on the same range.
 * @param {string} path
 * @param {Params} [params]
 */
export function hrefTo(path, params = {}) {
  const { range, from, to } = currentRoute().params;
  return withQuery(`#/${path}`, { range, from, to, ...params });
}

/**
 * The address of this view with other settings. It starts at the first page, as a cursor suits only its own query.
 * @param {Params} changes
 */
export function hrefWith(changes) {
  const { view, id, params } = currentRoute();
  return withQuery(`#/${recordPath(view, id)}`, { ...params, pages: undefined, ...changes });
}

/**
 * The params that pick one kind.
 * @param {Kind} kind
 */
export function kindParams({ group, kind }) {
  return { group: groupOf({ group, kind }), kind };
}

/** @param {KubeObject} object */
export function objectHref(object) {
  const { namespace, name, uid } = object;
  return hrefTo("object", { ...kindParams(object), ...(name ? { namespace, name } : { uid }) });
}

/**
 * The params that narrow a list of reconciles or their totals.
 * @param {Route["params"]} params
 */
export function objectFilter({ group, kind, namespace, name, uid }) {
  return { group, kind, namespace, name, uid };
}

/** @type {Record<string, string>} */
const viewOfAPIRoute = {
  captures: "profiles",
  usage: "overview",
  "operator-metrics": "operator",
  "operator-load": "operator",
  controllers: "operator",
  "cache-history": "caches",
  work: "queues",
  "loop-causes": "queues",
};

/** A link to one moment opens on this long a range before it. */
const leadUp = 300_000;

/**
 * The address of the view that shows a route of the API, as findings cite them, on the range that the path gives.
 * @param {string} apiPath
 */
export function hrefForAPI(apiPath) {
  const { view: route, id, params } = parseRoute(apiPath);
  let view = viewOfAPIRoute[route] ?? route;
  if (route === "reconciles" && !id) view = params.name || params.uid ? "object" : "timeline";
  const at = parseTime(params.at);
  const span = at ? spanParams({ from: at - leadUp, to: at }) : { from: undefined, to: undefined };
  const ownRange = at || params.from || params.to ? { range: undefined, ...span } : {};
  return hrefTo(recordPath(view, id), { ...ownRange, ...params, clip: undefined });
}

/**
 * @param {string} href
 * @param {{ replace?: boolean }} [options] With replace, the back button skips the present address.
 */
export function go(href, { replace = false } = {}) {
  if (replace) location.replace(href);
  else location.assign(href);
}
