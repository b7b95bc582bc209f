// Filters, which live in the address, and buttons that change something on the server.
/** @import { Content } from './dom.js' */
/** @import { Need } from './scope.js' */
import { isStray, noteHandled } from './aim.js';
import { byId, el } from './dom.js';
import { current, redraw, setParams } from './route.js';
import { may } from './scope.js';

/** @param {Event} event */
function filterChanged(event) {
  const { name, value, type } = /** @type {HTMLInputElement} */ (event.target);
  setParams({ [name]: value.trim(), after: null }, { typed: type === 'search' });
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
export function toast(text, failed) {
  const note = el('p', { class: failed ? 'toast bad' : 'toast' }, text);
  byId('toasts').append(note);
  setTimeout(() => note.remove(), failed ? 12000 : 4000);
}

/** Asks a question, and reports whether the answer is the button that says yes. @param {string} question @param {string} yes */
function confirmed(question, yes) {
  const dialog = /** @type {HTMLDialogElement} */ (byId('confirm'));
  byId('question').textContent = question;
  byId('yes').textContent = yes;
  dialog.returnValue = '';
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === 'yes')));
}

/** The buttons whose request is under way. */
const busy = new WeakSet();

/**
 * A button that does something, and shows the text that it returns or the error. With a question, it asks first.
 * There is none if the token lacks the scope that it needs. One that sends nothing to the server needs 'any'.
 * @param {string} text @param {(button: HTMLButtonElement) => Promise<string>} act
 * @param {{style?: string, label?: string, question?: string | ((button: HTMLButtonElement) => string), needs?: Need}} [options]
 */
export function action(text, act, { style = '', label, question, needs = 'admin' } = {}) {
  if (!may(needs)) return null;
  /** @param {HTMLButtonElement} button */
  async function press(button) {
    try {
      const asked = typeof question === 'function' ? question(button) : question;
      if (asked && !(await confirmed(asked, `Yes, ${text.toLowerCase()}`))) return;
      noteHandled(button);
      const outcome = await act(button);
      if (outcome) toast(outcome, false);
    } catch (error) {
      toast(`${text} failed: ${/** @type {Error} */ (error).message}`, true);
    }
  }
  /** @param {Event} event */
  async function onclick(event) {
    const [click, button] = [/** @type {MouseEvent} */ (event), /** @type {HTMLButtonElement} */ (event.currentTarget)];
    // By the second click of a double one, the next item's button may have moved under the pointer.
    if (busy.has(button) || click.detail > 1) return;
    if (isStray(click)) {
      toast('The list moved as you clicked, so nothing was done. Read it again before you press.', true);
      return;
    }
    busy.add(button);
    await press(button);
    busy.delete(button);
    redraw();
  }
  // The key keeps the focus from passing to a button that does something else.
  return el('button', { type: 'button', class: `button ${style}`, 'data-key': text, 'aria-label': label, onclick }, text);
}
