// Filters, which live in the address, and buttons that change something on the server.
/** @import { Content } from './dom.js' */
import { byId, el } from './dom.js';
import { current, redraw, setParams } from './route.js';

/** @param {Event} event */
function filterChanged(event) {
  const { name, value } = /** @type {HTMLInputElement} */ (event.target);
  setParams({ [name]: value.trim(), after: null });
}

/** @param {Content[]} controls */
export const filters = (...controls) =>
  el('form', { class: 'filters', role: 'search', oninput: filterChanged, onsubmit: (event) => event.preventDefault() }, controls);

/** @param {string} name @param {string} label */
export const search = (name, label) =>
  el('input', { type: 'search', name, 'data-key': name, 'aria-label': label, placeholder: label, value: current().params.get(name) ?? '',
    autocomplete: 'off', autocapitalize: 'off', spellcheck: 'false' });

/**
 * An option is a value, or a value and its text. A shared link may name one that is no longer on offer.
 * @param {string} name @param {string} label @param {string} unset @param {(string | [string, string])[]} options
 */
export function choice(name, label, unset, options) {
  const chosen = current().params.get(name) ?? '';
  const texts = new Map([['', unset], ...options.map((o) => /** @type {[string, string]} */ (typeof o === 'string' ? [o, o] : o))]);
  if (!texts.has(chosen)) texts.set(chosen, chosen);
  return el('select', { name, 'data-key': name, 'aria-label': label },
    [...texts].map(([value, text]) => el('option', { value, 'data-key': value, selected: value === chosen }, text)));
}

/** @param {string} text @param {boolean} failed */
function toast(text, failed) {
  const note = el('p', { class: failed ? 'toast bad' : 'toast' }, text);
  byId('toasts').append(note);
  setTimeout(() => note.remove(), failed ? 12000 : 4000);
}

/** The buttons whose request is under way. */
const busy = new WeakSet();

/**
 * A button that does something, and shows the text that it returns or the error.
 * @param {string} text @param {(button: HTMLButtonElement) => Promise<string>} act @param {{style?: string, label?: string}} [options]
 */
export function action(text, act, { style = '', label } = {}) {
  /** @param {Event} event */
  async function onclick(event) {
    const button = /** @type {HTMLButtonElement} */ (event.currentTarget);
    // By the second click of a double one, the next item's button may have moved under the pointer.
    if (busy.has(button) || /** @type {MouseEvent} */ (event).detail > 1) return;
    busy.add(button);
    try {
      const outcome = await act(button);
      if (outcome) toast(outcome, false);
    } catch (error) {
      toast(`${text} failed: ${/** @type {Error} */ (error).message}`, true);
    }
    busy.delete(button);
    redraw();
  }
  return el('button', { type: 'button', class: `button ${style}`, 'aria-label': label, onclick }, text);
}
