// Bringing the page up to date. Under load a view is drawn several times a second, and replacing its
// elements would close an open menu, drop a dragged slider and lose what is being typed.
/** @import { Content } from './dom.js' */
import { handlers, nodes, setAttribute } from './dom.js';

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
 * first class. A child with data-linger stays for as long as the user is in it, marked data-stale.
 * @param {Element} parent @param {Content[]} content
 */
export function patch(parent, ...content) {
  const spare = Map.groupBy([...parent.childNodes].reverse(), identity);
  const wanted = nodes(content).map((fresh) => {
    const old = spare.get(identity(fresh))?.pop();
    if (old) copy(fresh, old);
    return old ?? fresh;
  });
  for (const old of [...spare.values()].flat()) {
    if (old instanceof Element && old.hasAttribute('data-linger') && inUse(old)) old.setAttribute('data-stale', '');
    else old.remove();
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
  // An element that draws itself, as a viewer does, is only told what to show.
  if ('update' in old && typeof old.update === 'function') {
    old.update(fresh);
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
  patch(old, [...fresh.childNodes]);
}
