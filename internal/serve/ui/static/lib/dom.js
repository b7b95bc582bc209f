// Making elements. Strings only ever become text.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | ReadonlyArray<Leaf | ReadonlyArray<Leaf | ReadonlyArray<Leaf>>>} Content */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: Event) => unknown)>} Attributes */

export const handlers = ['onclick', 'oninput', 'onsubmit'];

/** @param {Content[]} content */
export function nodes(content) {
  const leaves = /** @type {Leaf[]} */ (content.flat(4));
  return leaves.filter((leaf) => leaf || leaf === 0).map((leaf) => (leaf instanceof Node ? leaf : new Text(String(leaf))));
}

/** @param {Element} element @param {string} name @param {string} value */
export function setAttribute(element, name, value) {
  // The CSP refuses a style attribute, but not the CSSOM.
  if (name === 'style') /** @type {HTMLElement} */ (element).style.cssText = value;
  else element.setAttribute(name, value);
}

/** @template {Element} E @param {E} element @param {Attributes} attributes @param {Content[]} content */
function fill(element, attributes, content) {
  for (const [name, value] of Object.entries(attributes)) {
    if (handlers.includes(name)) Reflect.set(element, name, value);
    else if (value !== false && value !== undefined) setAttribute(element, name, value === true ? '' : String(value));
  }
  for (const node of nodes(content)) element.append(node);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} [attributes] @param {Content[]} content
 */
export const el = (tag, attributes = {}, ...content) => fill(document.createElement(tag), attributes, content);

/** @param {string} tag @param {Attributes} [attributes] @param {Content[]} content */
export const svg = (tag, attributes = {}, ...content) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, content);

/** Returns an element of index.html. @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
