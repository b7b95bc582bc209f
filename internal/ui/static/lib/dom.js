// Making elements, and bringing those on the page up to date. Strings only ever become text.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | ReadonlyArray<Leaf | ReadonlyArray<Leaf | ReadonlyArray<Leaf>>>} Content */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: Event) => unknown)>} Attributes */

const handlers = ['onclick', 'oninput', 'onsubmit'];

/** @param {Content[]} content */
function nodes(content) {
  const leaves = /** @type {Leaf[]} */ (content.flat(4));
  return leaves.filter((leaf) => leaf || leaf === 0).map((leaf) => (leaf instanceof Node ? leaf : new Text(String(leaf))));
}

/** @param {Element} element @param {string} name @param {string} value */
function setAttribute(element, name, value) {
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

/** @param {Node} node */
const identity = (node) => (node instanceof Element ? `${node.nodeName} ${node.getAttribute('data-key') ?? node.classList[0]}` : '');

/** @param {Node} node */
function inUse(node) {
  const selection = getSelection();
  return node.contains(document.activeElement) || (selection?.isCollapsed === false && selection.containsNode(node, true));
}

/**
 * Makes parent show content, and keeps the nodes that it already has, so that focus, selection,
 * scroll, typed text and open sections stay. Siblings are told apart by data-key, or else by their
 * first class. A child with data-linger stays for as long as the user is in it.
 * @param {Element} parent @param {Content[]} content
 */
export function update(parent, ...content) {
  const spare = Map.groupBy([...parent.childNodes].reverse(), identity);
  const wanted = nodes(content).map((fresh) => {
    const old = spare.get(identity(fresh))?.pop();
    if (old) copy(fresh, old);
    return old ?? fresh;
  });
  for (const old of [...spare.values()].flat()) {
    if (!(old instanceof Element && old.hasAttribute('data-linger') && inUse(old))) old.remove();
  }
  const kept = new Set(wanted);
  let next = parent.firstChild;
  for (const node of wanted) {
    while (next && !kept.has(next) && node.parentNode === parent) next = next.nextSibling;
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** @param {Node} fresh @param {Node} old */
function copy(fresh, old) {
  if (!(fresh instanceof Element && old instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === 'open' || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else setAttribute(old, name, value);
    if (name === 'value' && old instanceof HTMLInputElement && old.type === 'range') old.value = value ?? '';
  }
  for (const name of handlers) Reflect.set(old, name, Reflect.get(fresh, name));
  update(old, [...fresh.childNodes]);
}
