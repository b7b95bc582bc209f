// Giving an agent or a curing a text or files, and watching what comes of it.
/** @import { Route } from '../lib/route.js' */
/** @import { Caller } from '../lib/scope.js' */
/** @import { List, Ref, Resource } from '../lib/types.js' */
import { bytesOf } from '../content/files.js';
import { get, list, post } from '../lib/api.js';
import { action, choice, filters } from '../lib/controls.js';
import { el } from '../lib/dom.js';
import { bytes } from '../lib/format.js';
import { health } from '../lib/health.js';
import { code, empty, heading, nameOf, notice, quiet } from '../lib/parts.js';
import { setParams } from '../lib/route.js';
import { may } from '../lib/scope.js';
import { watch } from './outcome.js';

/** In base64, this much leaves room for a text in the 64 MiB that the server reads of a request. */
const mostBytes = 45 << 20;

/** A token that cannot read knows no more of a target than its name. @typedef {Ref & {declared?: Target}} Offer */
/** @typedef {Resource<{parameters?: Record<string, string>}>} Target */

/** Lists what the token may ask. @returns {Promise<Offer[]>} */
async function offers() {
  if (!may('admin')) {
    /** @type {Caller} */
    const self = await get(['self']);
    return self.offered;
  }
  /** @type {List<Target>[]} */
  const lists = await Promise.all([list('agents'), list('curings')]);
  return lists.flatMap(({ items }) => items).map((declared) => ({ kind: declared.kind, name: nameOf(declared), declared }));
}

/** @param {Ref} ref */
export const targetName = ({ kind, name }) => `${kind.toLowerCase()}/${name}`;

/** @param {File} file */
async function encode(file) {
  const { data } = await bytesOf(file);
  return { name: file.name, mediaType: file.type, content: data };
}

/** Reads the message in a card. @param {Element} card */
async function messageIn(card) {
  const text = card.querySelector('textarea')?.value ?? '';
  const inputs = [...card.querySelectorAll('input')];
  const files = inputs.flatMap((input) => [...input.files ?? []]);
  const size = files.reduce((sum, file) => sum + file.size, 0);
  if (!text.trim() && files.length === 0) throw new Error('type a text or choose a file first');
  if (size > mostBytes) throw new Error(`the files have ${bytes(size)}, and the limit here is ${bytes(mostBytes)}`);
  const vars = Object.fromEntries(inputs.filter((input) => input.name && input.value).map((input) => [input.name, input.value]));
  return { text, files: await Promise.all(files.map(encode)), vars };
}

/** @param {Offer} to */
const send = ({ kind, name }) => async (/** @type {HTMLElement} */ button) => {
  const { text, files, vars } = await messageIn(/** @type {Element} */ (button.closest('article')));
  const options = kind === 'Agent' ? { stream: true, vars } : {};
  /** @type {{id: string}} */
  const { id } = await post('ask', { to: { kind, name }, text, files, options });
  setParams({ to: targetName({ kind, name }), work: id });
  return '';
};

/** @param {Offer} to */
function composer(to) {
  const parameters = Object.entries(to.declared?.spec.parameters ?? {});
  const state = to.declared && health(to.declared.status?.conditions);
  return el('article', { class: 'card composer', 'aria-label': 'Message' },
    state && state.tone !== 'good' && notice('warn', `${targetName(to)}: ${state.why || state.word}`),
    el('textarea', { 'aria-label': 'Text', placeholder: `What should ${to.name} work on?`, rows: 5 }),
    parameters.length > 0 && el('div', { class: 'parameters' }, parameters.map(([name, preset]) =>
      el('label', { 'data-key': name }, code(name), el('input', { name, placeholder: preset || 'Required', autocomplete: 'off' })))),
    el('footer', {},
      el('input', { type: 'file', multiple: true, 'aria-label': 'Files' }),
      action('Send', send(to), { style: 'primary', needs: 'ask' })));
}

const nothingToAsk = () =>
  may('admin')
    ? empty('No agents or curings yet', 'Declare one in a directory, and apply it.', 'leather apply -f DIR')
    : empty('Nothing is offered to this token', ['It may ask only the agents and curings that say ', code('expose: true'), '.']);

/** @param {Route} route */
export async function tryIt({ params }) {
  const work = params.get('work');
  const [all, watched] = await Promise.all([offers(), work && watch(work)]);
  const wanted = params.get('to');
  const to = wanted || all.length > 1 ? all.find((offer) => targetName(offer) === wanted) : all[0];
  const unset = all.length === 1 ? targetName(all[0]) : 'Choose an agent or a curing';
  return [
    heading('Try it', { about: 'This is real work: tools are called, and outputs are sent.' }),
    all.length === 0 ? nothingToAsk() : filters(choice('to', 'Agent or curing', unset, all.length > 1 ? all.map(targetName) : [])),
    to ? composer(to) : wanted && el('p', {}, quiet(`There is no ${wanted} that this token may ask.`)),
    watched,
  ];
}
