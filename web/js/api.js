import { withQuery } from "./route.js";
/** @import { Params } from "./route.js" */

/** A port-forward that has dropped can leave a connection hanging instead of closing it. */
const timeout = 30_000;

/** The profiler could not be reached at all. */
export class Unreachable extends Error {}

/** The profiler is keeping within its memory, and asks for the request to be made again later. */
export class Busy extends Error {}

/** The profiler answered with an error. */
export class APIError extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * The address of a route. It is relative, so that the dashboard works below a proxy's prefix.
 * @param {string} path
 * @param {Params} [params]
 */
export function apiURL(path, params = {}) {
  return withQuery(`api/v1/${path}`, params);
}

/**
 * @param {string} path
 * @param {Params} [params]
 * @param {AbortSignal} [signal]
 */
export function get(path, params, signal) {
  const signals = [AbortSignal.timeout(timeout), ...(signal ? [signal] : [])];
  return request(apiURL(path, params), { signal: AbortSignal.any(signals), cache: "no-store" });
}

/**
 * @param {string} path
 * @param {object} body
 */
export function post(path, body) {
  const headers = { "Content-Type": "application/json" };
  return request(apiURL(path), { method: "POST", headers, body: JSON.stringify(body) });
}

/**
 * @param {string} url
 * @param {RequestInit} init
 * @returns {Promise<any>}
 */
async function request(url, init) {
  let response, text;
  try {
    response = await fetch(url, init);
    text = await response.text();
  } catch (cause) {
    throw new Unreachable("The profiler does not answer.", { cause });
  }
  // The profiler always answers in JSON. Anything else is from a proxy that has lost it.
  if (!response.headers.get("Content-Type")?.includes("json")) {
    throw new Unreachable(`A proxy answered with status ${response.status}.`);
  }
  const body = JSON.parse(text);
  if (response.status === 503) throw new Busy(body.error);
  if (!response.ok) throw new APIError(response.status, body.error ?? response.statusText);

  return body;
}
