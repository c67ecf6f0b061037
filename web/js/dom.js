// Views describe their elements with h(), and render() brings the page into line with the description. Elements that
// stay are kept, so a live update costs neither the focus, a selection nor a frame's state. Strings only ever become
// text nodes or attribute values.

/** @typedef {Record<string, any>} Props */
/** @typedef {{ tag: string, props: Props, children: (Tag | string)[] }} Tag */
/** @typedef {Tag | string | false | null | undefined | { length: number, [index: number]: Content }} Content */

const svgTags = new Set(["svg", "path"]);

/** @type {WeakMap<Node, Tag>} */
const rendered = new WeakMap();

/**
 * Describes an element. A prop is an attribute, except for `on…` handlers, `style` (an object), `value`, and `key`,
 * whose change replaces the element.
 * @param {string} selector A tag with its classes, as in "p.note".
 * @param {Props} [props]
 * @param {Content[]} children
 * @returns {Tag}
 */
export function h(selector, props = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const className = [...classes, props.class].filter(Boolean).join(" ");
  return { tag, props: { ...props, class: className || undefined }, children: flatten(children) };
}

/**
 * Makes the content the only children of parent.
 * @param {Element} parent
 * @param {Content} content
 */
export function render(parent, content) {
  const children = flatten(content);
  children.forEach((child, i) => {
    const old = parent.childNodes[i];
    const node = old && fits(old, child) ? old : create(child);
    update(node, child);
    if (!old) parent.append(node);
    else if (node !== old) old.replaceWith(node);
  });
  while (parent.childNodes.length > children.length) parent.lastChild?.remove();
}

/**
 * Absent content keeps its place as empty text, so that its siblings keep their elements when it appears.
 * @param {Content} content
 * @returns {(Tag | string)[]}
 */
function flatten(content) {
  return Array.isArray(content) ? content.flatMap(flatten) : [/** @type {Tag | string} */ (content || "")];
}

/**
 * @param {Node} node
 * @param {Tag | string} child
 */
function fits(node, child) {
  if (typeof child === "string") return node instanceof Text;
  const before = rendered.get(node);
  return before?.tag === child.tag && before.props.key === child.props.key;
}

/** @param {Tag | string} child */
function create(child) {
  if (typeof child === "string") return new Text();
  if (svgTags.has(child.tag)) return document.createElementNS("http://www.w3.org/2000/svg", child.tag);
  return document.createElement(child.tag);
}

/**
 * @param {Node} node
 * @param {Tag | string} child
 */
function update(node, child) {
  if (typeof child === "string") {
    if (node.nodeValue !== child) node.nodeValue = child;
    return;
  }
  const element = /** @type {HTMLElement} */ (node);
  const before = rendered.get(node)?.props ?? {};
  rendered.set(node, child);
  // Children come first, since a select's value must be one of its options.
  render(element, child.children);
  for (const name of Object.keys({ ...before, ...child.props })) {
    if (name === "value" || before[name] !== child.props[name]) setProp(element, name, child.props[name]);
  }
}

/**
 * @param {HTMLElement} element
 * @param {string} name
 * @param {any} value
 */
function setProp(element, name, value) {
  if (name === "key") return;
  if (name.startsWith("on")) {
    Reflect.set(element, name, value ?? null);
  } else if (name === "value") {
    if (!element.matches("input:focus")) Reflect.set(element, name, value ?? "");
  } else if (name === "style") {
    // The Content-Security-Policy forbids the attribute, and allows the object model.
    element.style.cssText = "";
    for (const [property, setting] of Object.entries(value ?? {})) element.style.setProperty(property, setting);
  } else if (value === undefined || value === false) {
    element.removeAttribute(name);
  } else {
    element.setAttribute(name, value === true ? "" : value);
  }
}

/**
 * Finds an element that the page always has.
 * @param {string} id
 */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}
