// The pieces that several views share.
/** @import { Content } from './dom.js' */
import { el, svg } from './dom.js';
import { ago, moment } from './format.js';
import { pageOf } from './route.js';
import { may } from './scope.js';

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

/** For a token that cannot read, it leads nowhere. @param {string} kind @param {string | undefined} name @param {Content} [text] */
export const link = (kind, name, text = name) => name && el('a', { href: may('read') && pageOf(kind, name) }, text);

/** A child that no Agent declares is named after its parent, as in fixer/subagent. @param {string} name */
export const agentLink = (name) => link('Agent', name.replace(/\/subagent$/, ''), name);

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

/** @param {{metadata: {name: string}}} object */
export const nameOf = (object) => object.metadata.name;
