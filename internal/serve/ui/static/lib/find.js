// The search box, and the keys that lead to it.
import { byId } from './dom.js';
import { current, href, setParams } from './route.js';

const box = /** @type {HTMLInputElement} */ (byId('words'));

const isSearching = () => current().path[0] === 'search';

/** Makes the box hold the words that the address searches for. */
export function showWords() {
  const words = (isSearching() && current().params.get('q')) || '';
  if (words !== box.value.trim()) box.value = words;
}

/** Reports whether the reader is in the box, and so may want to go on typing. */
export const isTypingWords = () => isSearching() && document.activeElement === box;

/** The slash leads to the view's own field if it has one. @param {KeyboardEvent} event */
function fieldFor(event) {
  if (event.ctrlKey || event.metaKey) return event.key === 'k' ? box : null;
  const isTyping = event.target instanceof Element && event.target.matches('input, textarea');
  if (event.key !== '/' || isTyping) return null;
  return /** @type {HTMLInputElement | null} */ (document.querySelector('#view input[type=search]')) ?? box;
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const inField = event.target instanceof Element && event.target.matches('input[type=search]');
  const firstRow = inField && event.key === 'ArrowDown' && !event.isComposing ? document.querySelector('#view tbody a') : null;
  const next = firstRow ?? fieldFor(event);
  if (!(next instanceof HTMLElement) || !next.checkVisibility()) return;
  event.preventDefault();
  next.focus();
  if (next instanceof HTMLInputElement) next.select();
}

export function setUpFind() {
  box.oninput = () => isSearching() && setParams({ q: box.value.trim(), after: null }, { typed: true });
  byId('find').onsubmit = (event) => {
    event.preventDefault();
    if (!isSearching()) location.hash = href(['search'], { q: box.value.trim() });
  };
  addEventListener('keydown', onKey);
}
