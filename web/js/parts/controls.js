import { apiURL } from "../api.js";
import { h } from "../dom.js";
import { go, hrefWith } from "../route.js";
/** @import { Params, Route } from "../route.js" */

const icons = {
  left: "M10 3.5 5.5 8l4.5 4.5",
  right: "M6 3.5 10.5 8 6 12.5",
  zoomOut: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9M5 7h4m1.3 3.3L14 14",
  pause: "M5.5 3.5v9m5-9v9",
  play: "M5 3.5v9L12.5 8z",
  download: "M8 2.5v8m-3.5-3L8 11l3.5-3.5M3 13.5h10",
  theme: "M13.5 9.5a5.75 5.75 0 1 1-7-7 5 5 0 0 0 7 7",
  close: "m4.5 4.5 7 7m0-7-7 7",
};

/** @param {keyof typeof icons} name */
export function icon(name) {
  return h("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": "true" }, h("path", { d: icons[name] }));
}

/**
 * A row of links, of which one is the current.
 * @param {string} label
 * @param {{ label: string, href: string, current: boolean }[]} options
 */
export function choice(label, options) {
  const links = options.map((option) =>
    h("a", { href: option.href, "aria-current": option.current && "true" }, option.label),
  );
  return h("div.segments", { role: "group", "aria-label": label }, links);
}

/**
 * A setting that is kept in the address: its value, and the control that changes it. The first option is the default.
 * @template {string} T
 * @param {Route["params"]} params
 * @param {string} name
 * @param {string} label
 * @param {Record<T, string>} labels
 */
export function setting(params, name, label, labels) {
  const values = /** @type {T[]} */ (Object.keys(labels));
  const value = values.find((each) => each === params[name]) ?? values[0];
  const options = values.map((each) => ({
    label: labels[each],
    href: hrefWith({ [name]: each === values[0] ? undefined : each }),
    current: each === value,
  }));
  return { value, control: choice(label, options) };
}

/**
 * A menu that sets one param.
 * @param {Route["params"]} params
 * @param {string} name
 * @param {string} label
 * @param {[value: string, label: string][]} options
 */
export function menu(params, name, label, options) {
  return select(label, params[name] ?? "", options, (value) => ({ [name]: value }));
}

/**
 * @param {string} label
 * @param {string} value It is offered too, if it is not among the options.
 * @param {[value: string, label: string][]} options
 * @param {(value: string) => Params} paramsOf
 */
export function select(label, value, options, paramsOf) {
  const all = options.some(([each]) => each === value) ? options : [...options, [value, value]];
  /** @param {{ target: HTMLSelectElement }} event */
  const onchange = ({ target }) => go(hrefWith(paramsOf(target.value)));
  return h(
    "select",
    { value, onchange, "aria-label": label },
    all.map(([each, text]) => h("option", { value: each }, text)),
  );
}

let typingTimer = 0;

/**
 * A box that sets the param `q` when typing stops.
 * @param {Route["params"]} params
 * @param {string} label
 */
export function searchBox(params, label) {
  /** @param {{ target: HTMLInputElement }} event */
  const oninput = ({ target }) => {
    clearTimeout(typingTimer);
    const search = () => target.isConnected && go(hrefWith({ q: target.value.trim() }), { replace: true });
    typingTimer = window.setTimeout(search, 250);
  };
  return h("input", {
    type: "search",
    value: params.q,
    placeholder: label,
    oninput,
    "aria-label": label,
    "aria-keyshortcuts": "/",
  });
}

/**
 * Shows the filters that have no control of their own, and lifts them.
 * @param {Route["params"]} params
 * @param {string[]} names
 */
export function filterChips(params, ...names) {
  return names.map((name) => {
    const props = { href: hrefWith({ [name]: undefined }), title: "Remove this filter" };
    return params[name] && h("a.button.chip", props, h("span.clip", {}, `${name}: ${params[name]}`), icon("close"));
  });
}

/**
 * @param {string} route
 * @param {Params} query
 */
export function csvButton(route, query) {
  const href = apiURL(route, { ...query, format: "csv" });
  return h("a.button.end", { href, download: `${route}.csv` }, icon("download"), "CSV");
}

/**
 * Leaves the moment that the param `at` has picked.
 * @param {Route["params"]} params
 */
export function latestButton(params) {
  return params.at && h("a.button", { href: hrefWith({ at: undefined }) }, "Show the latest");
}
