// Describes elements, and brings the document in line with a description. A string only ever
// becomes a text node. Elements are kept, and with them focus, selection and open panels.

/** @typedef {string | number | boolean | null | undefined | (() => void) | ((event: Event) => void)} Prop */
/** @typedef {{tag: string, key: string, props: Record<string, Prop>, children: View[], text?: string}} View */
/** @typedef {View | string | false | null | undefined} Child */

/** @type {WeakMap<Node, View>} */
const shown = new WeakMap();

/**
 * A prop is an attribute, except for `key`, `value`, a listener (`onclick`) and a CSS variable.
 * A child with no `key` is known by its place, which an absent child before it does not change.
 * @param {string} tag
 * @param {Record<string, Prop>} [props]
 * @param {(Child | Child[])[]} children
 * @returns {View}
 */
export function h(tag, { key = "", ...props } = {}, ...children) {
  const views = children.flat().flatMap((child, place) => {
    if (!child) return [];
    const view = typeof child === "string" ? { ...h("#text"), text: child } : child;
    return view.key ? view : { ...view, key: `${view.tag}@${place}` };
  });
  return { tag, key: key === "" ? "" : `${tag}=${key}`, props, children: views };
}

/**
 * @param {Element} parent
 * @param {View[]} views
 */
export function patch(parent, views) {
  const spare = new Map([...parent.childNodes].map((node) => [shown.get(node)?.key, node]));
  const nodes = views.map((view) => {
    const node = spare.get(view.key) ?? create(view);
    spare.delete(view.key);
    update(node, view);
    return node;
  });
  // To move a node takes its focus away, so those in the way go first.
  const wanted = new Set(nodes);
  for (const node of [...parent.childNodes]) if (!wanted.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * Repeats the last result while the arguments are the same, so that `patch` passes over it.
 * @template {unknown[]} Arguments, Result
 * @param {(...args: Arguments) => Result} compute
 * @returns {(...args: Arguments) => Result}
 */
export function memoized(compute) {
  /** @type {{args: Arguments, result: Result} | undefined} */
  let last;
  return (...args) => {
    if (!last?.args.every((arg, place) => arg === args[place])) {
      last = { args, result: compute(...args) };
    }
    return last.result;
  };
}

/**
 * @param {View} view
 * @returns {ChildNode}
 */
function create({ tag, text }) {
  return text === undefined ? document.createElement(tag) : document.createTextNode(text);
}

/**
 * @param {ChildNode} node
 * @param {View} view
 */
function update(node, view) {
  const old = shown.get(node);
  if (old === view) return;
  shown.set(node, view);
  if (node instanceof HTMLElement) {
    for (const name of Object.keys({ ...old?.props, ...view.props })) {
      const [was, is] = [old?.props[name], view.props[name]];
      if (was !== is) setProp(node, name, was, is);
    }
    patch(node, view.children);
  } else if (node.nodeValue !== view.text) {
    node.nodeValue = view.text ?? "";
  }
}

/**
 * @param {HTMLElement} element
 * @param {string} name
 * @param {Prop} was
 * @param {Prop} is
 */
function setProp(element, name, was, is) {
  if (name.startsWith("on")) {
    if (typeof was === "function") element.removeEventListener(name.slice(2), was);
    if (typeof is === "function") element.addEventListener(name.slice(2), is);
  } else if (name.startsWith("--")) {
    element.style.setProperty(name, String(is ?? ""));
  } else if (name === "value" && element instanceof HTMLTextAreaElement) {
    if (element.value !== is) element.value = String(is ?? "");
  } else if (is === false || is === null || is === undefined) {
    element.removeAttribute(name);
  } else {
    element.setAttribute(name, String(is));
  }
}
