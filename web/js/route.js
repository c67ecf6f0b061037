// All of the dashboard's state is in the address, after the "#": the view, the range, and the view's own settings.

/** @import { KubeObject } from "./types.js" */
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

/** @param {KubeObject} object */
export function objectHref({ kind, namespace, name, uid }) {
  return hrefTo("object", name ? { kind, namespace, name } : { kind, uid });
}

/** @type {Record<string, string>} */
const viewOfAPIRoute = {
  captures: "profiles",
  usage: "overview",
  "operator-metrics": "operator",
  "cache-history": "caches",
  work: "queues",
  "loop-causes": "queues",
};

/**
 * The address of the view that shows a route of the API, as findings cite them.
 * @param {string} apiPath
 * @param {Params} [range] For a path that gives none, in place of the present one.
 */
export function hrefForAPI(apiPath, range = {}) {
  const { view: route, id, params } = parseRoute(apiPath);
  let view = viewOfAPIRoute[route] ?? route;
  if (route === "reconciles" && !id) view = params.name || params.uid ? "object" : "timeline";
  const ownRange = params.from || params.to ? { from: undefined, to: undefined } : range;
  return hrefTo(recordPath(view, id), { ...ownRange, ...params });
}

/**
 * @param {string} href
 * @param {{ replace?: boolean }} [options] With replace, the back button skips the present address.
 */
export function go(href, { replace = false } = {}) {
  if (replace) location.replace(href);
  else location.assign(href);
}
