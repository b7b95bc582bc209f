// The pieces that several views share.
/** @import { Content } from './dom.js' */
/** @import { Condition, List, Resource } from './types.js' */
import { el, svg } from './dom.js';
import { ago, count, moment } from './format.js';
import { current, here, pageOf } from './route.js';

/** @typedef {'good' | 'bad' | 'warn' | 'busy' | 'idle'} Tone */

/** One of the symbols in index.html. @param {string} name */
export const icon = (name) => svg('svg', { class: 'icon', 'aria-hidden': 'true' }, svg('use', { href: `#i-${name}` }));

/** @param {string} title @param {{about?: Content, back?: [string, string], state?: Content, actions?: Content}} [more] */
export const heading = (title, { about, back, state, actions } = {}) =>
  el('header', { class: 'heading' },
    el('div', {},
      back && el('a', { class: 'back', href: back[1] }, back[0]),
      el('div', { class: 'title' }, el('h1', {}, title), state),
      about && el('p', {}, about)),
    el('div', { class: 'actions' }, actions));

/** @param {string} title @param {Content[]} content */
export const section = (title, ...content) => el('section', { 'data-key': title, 'aria-label': title }, el('h2', {}, title), content);

/** @param {Tone} tone @param {Content} text */
export const badge = (tone, text) => el('span', { class: `badge ${tone}` }, text);

/** @param {Tone} tone @param {Content[]} content */
export const notice = (tone, ...content) => el('p', { class: `notice ${tone}` }, content);

/** @param {Content[]} content */
export const quiet = (...content) => el('span', { class: 'quiet' }, content);

/** @param {Content} text */
export const code = (text) => text && el('code', {}, text);

/** @param {string} kind @param {string | undefined} name @param {Content} [text] */
export const link = (kind, name, text = name) => name && el('a', { href: pageOf(kind, name) }, text);

/** A link that reads as on the command line, such as curing/triage. @param {{kind: string, name: string}} [ref] */
export const refLink = (ref) => ref && link(ref.kind, ref.name, `${ref.kind.toLowerCase()}/${ref.name}`);

/** @param {string} [at] */
export const time = (at) => at && el('time', { datetime: at, title: moment(at) }, ago(at));

/** @param {string} title @param {Content} advice @param {string} [command] */
export const empty = (title, advice, command) =>
  el('div', { class: 'empty' }, el('h2', {}, title), el('p', {}, advice), command && el('code', { class: 'command' }, command));

/** @param {string} what */
export const noMatch = (what) => empty(`No ${what} match`, el('a', { href: location.hash.split('?')[0] }, 'Clear the filters'));

/** Lists the pairs that have a value. @param {[string, Content][]} pairs */
export const facts = (pairs) =>
  el('dl', { class: 'facts' }, pairs.filter(([, value]) => value || value === 0).map(([name, value]) =>
    el('div', { 'data-key': name }, el('dt', {}, name), el('dd', {}, value))));

const longText = 20000;

/** Someone else's text. The rest of a long one is laid out only on request. @param {string} text */
export function verbatim(text) {
  const cut = text.slice(0, longText).isWellFormed() ? longText : longText + 1;
  return el('div', { class: 'verbatim' },
    el('pre', {}, text.slice(0, cut)),
    cut < text.length && el('details', {}, el('summary', {}, `${count(text.length - cut)} more characters`), el('pre', {}, text.slice(cut))));
}

/** @template T @typedef {[title: string, cell: (row: T) => Content, style?: 'number' | 'wide']} Column */

/**
 * With linger, a row that the user is in stays when newer rows push it out.
 * @template T @param {string} label @param {T[]} rows @param {(row: T) => string} key @param {Column<T>[]} columns
 */
export const table = (label, rows, key, columns, linger = false) =>
  el('div', { class: 'table' }, el('table', { 'aria-label': label },
    el('thead', {}, el('tr', {}, columns.map(([title, , style]) => el('th', { scope: 'col', class: style }, title)))),
    el('tbody', {}, rows.map((row) => el('tr', { 'data-key': key(row), 'data-linger': linger },
      columns.map(([title, cell, style]) => el('td', { class: style, 'data-label': title }, cell(row))))))));

/** @param {{metadata: {name: string}}} object */
export const nameOf = (object) => object.metadata.name;

/** The parameters that ask for the page of records that the address names. */
export const page = () => ({ limit: 50, continue: current().params.get('after') });

/** @param {List<unknown>} listed */
export const pager = (listed) =>
  el('nav', { class: 'pager', 'aria-label': 'Pages' },
    current().params.has('after') && el('a', { class: 'button', 'data-key': 'newest', href: here({ after: null }) }, 'Newest'),
    listed.metadata.continue && el('a', { class: 'button', href: here({ after: listed.metadata.continue }) }, 'Older'));

/** @type {Record<string, Tone>} */
const tones = {
  Succeeded: 'good', Approved: 'good', Failed: 'bad', Denied: 'bad', Running: 'busy', Waiting: 'warn', Parked: 'warn', Pending: 'warn', Warning: 'warn',
};

/** A run's phase, an approval's state or an event's type. @param {string} word */
export const phase = (word) => badge(tones[word] ?? 'idle', word);

/** @param {Condition} condition @returns {Tone} */
export function toneOf({ type, status, reason }) {
  if (reason === 'Suspended' || status === 'Unknown') return 'idle';
  if ((status === 'True') !== (type === 'Degraded')) return 'good';
  return type === 'Ready' ? 'bad' : 'warn';
}

/** Sums up conditions by the worst of them. @param {Condition[]} [conditions] @returns {{tone: Tone, word: string, why: string}} */
export function health(conditions = []) {
  const ready = conditions.find((c) => c.type === 'Ready');
  const worst = ready && [ready, ...conditions].find((c) => toneOf(c) !== 'good');
  if (worst) return { tone: toneOf(worst), word: worst.reason, why: worst.message };
  return ready ? { tone: 'good', word: 'Ready', why: '' } : { tone: 'idle', word: 'Pending', why: '' };
}

/** @param {Resource} resource */
export function readiness(resource) {
  const { tone, word } = health(resource.status?.conditions);
  return badge(tone, word);
}

/** Readiness, and under it the reason for any trouble. @param {Resource} resource */
export function readinessAndWhy(resource) {
  const { why } = health(resource.status?.conditions);
  return [readiness(resource), why && el('div', { class: 'why' }, why)];
}
