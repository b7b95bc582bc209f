// Items and dead letters one by one: what each holds, why it waits, and what can be done with it.
/** @import { Route } from '../lib/route.js' */
/** @import { Flow, Item } from '../lib/types.js' */
import { viewer } from '../content/viewer.js';
import { get, post } from '../lib/api.js';
import { action, choice, filters } from '../lib/controls.js';
import { el } from '../lib/dom.js';
import { plural } from '../lib/format.js';
import { phase } from '../lib/health.js';
import { code, empty, heading, link, notice, quiet, section, time } from '../lib/parts.js';
import { options } from '../lib/records.js';
import { current, here } from '../lib/route.js';
import { may } from '../lib/scope.js';
import { inputOf } from './document.js';

const pageSize = 50;
const by = 'devtools';

/** @param {{ids?: string[], all?: boolean, from?: string, fromStart?: boolean}} which */
async function requeue(which) {
  /** @type {Item[]} */
  const moved = await post('requeue', which);
  return `Requeued ${plural(moved.length, 'item')}`;
}

/** @param {{queue: string, ids?: string[], all?: boolean}} which */
async function remove(which) {
  /** @type {{items: number}} */
  const { items } = await post('items/remove', { ...which, by });
  return `Deleted ${plural(items, 'item')}`;
}

/** Returns the queue that is typed in beside a button. @param {HTMLElement} button @param {Item} item */
function destination(button, item) {
  const queue = button.closest('footer')?.querySelector('input')?.value.trim();
  if (!queue) throw new Error('name the queue to move it to');
  if (queue === item.queue) throw new Error(`it is in ${queue} already`);
  return queue;
}

/** @param {Item} item */
function moveButton(item) {
  /** @param {HTMLElement} button */
  async function move(button) {
    const to = destination(button, item);
    /** @type {{items: number}} */
    const { items } = await post('items/move', { queue: item.queue, ids: [item.id], to, by });
    return `Moved ${plural(items, 'item')} to ${to}`;
  }
  const loss = item.run && item.state !== 'Dead' ? ' The run that it has begun is cancelled.' : '';
  return action('Move', move, { question: (button) => `Move ${item.id} to ${destination(button, item)}?${loss}` });
}

/** A tool call that did not get through is only noted here. Its run went on, so nothing would take it. @param {Item} item */
const isNote = ({ queue, diedIn }) => queue === 'outbound-dlq' && !diedIn;

/** What is leather's own, such as a delivery, would mean nothing in another queue. @param {Item} item */
const isOwn = ({ queue, diedIn }) => (diedIn ?? queue).startsWith('@') || queue === 'outbound-dlq';

/** @param {Item} item */
function buttons(item) {
  const { id, queue, state } = item;
  const erase = action(state === 'Dead' ? 'Dismiss' : 'Remove', () => remove({ queue, ids: [id] }),
    { question: `Delete ${id}? That cannot be undone.` });
  const again = state === 'Dead' && !isNote(item);
  return [
    !isOwn(item) && may('admin') && [el('input', { 'aria-label': 'Move to', placeholder: 'Another queue', list: 'queues' }), moveButton(item)],
    el('span', { class: 'end actions' },
      erase,
      again && item.run && !isOwn(item) && action('Start over', () => requeue({ ids: [id], from: queue, fromStart: true }),
        { question: `Requeue ${id} for a new run? The tool calls that its last run made may be made again.` }),
      again && action('Requeue', () => requeue({ ids: [id], from: queue }), { style: 'primary' })),
  ];
}

/** @param {Item} item */
function contentOf({ id, hide, payload, vars }) {
  /** @param {string} label @param {unknown} value */
  const part = (label, value) => value !== undefined && viewer(JSON.stringify(value), { label, name: `${id}-${label.toLowerCase()}` });
  return el('details', {}, el('summary', {}, 'Content'), hide ? inputOf(hide, 'Input') : part('Payload', payload), part('Vars', vars));
}

/** @param {Item} item */
function whyOf(item) {
  if (isNote(item)) return 'This tool call did not get through. Its agent was told so, and there is nothing to requeue.';
  if (item.state === 'Parked') return 'Its run waits for an approval.';
  if (item.why) return `${item.why}.`.replace(/^(it|the|nothing) /, (word) => word[0].toUpperCase() + word.slice(1));
  return item.state === 'Waiting' ? 'It runs when its turn comes.' : '';
}

/** @param {Item} item */
function card(item) {
  const why = whyOf(item);
  const home = item.diedIn ?? item.queue;
  return el('article', { class: 'card item', 'data-key': item.id, 'aria-label': item.id },
    el('header', {},
      el('h2', {}, code(item.id)),
      phase(item.state),
      item.state === 'Dead' && el('span', {}, quiet('from '), isOwn(item) ? home : link('Queue', home)),
      item.key && el('span', { class: 'key' }, quiet('key '), code(item.key)),
      quiet(item.attempts > 0 && `${plural(item.attempts, 'attempt')} · `, time(item.enqueuedAt), item.due && [' · due ', time(item.due)]),
      el('span', { class: 'end actions' }, link('Run', item.run, 'See the run'), link('Hide', item.hide, 'See the input'))),
    why && el('p', {}, why),
    item.error && !why.includes(item.error) && notice('bad', item.error),
    contentOf(item),
    item.state !== 'Running' && may('admin') && el('footer', {}, buttons(item)));
}

/** Reads the page of items that the address names. @param {{queue?: string, dead?: string, key?: string | null}} which */
async function pageOfItems(which) {
  const after = current().params.get('after');
  /** @type {[Item[], Flow]} */
  const [found, { nodes }] = await Promise.all([get(['items'], { ...which, why: 'true', after, limit: pageSize + 1 }), get(['flow'])]);
  const items = found.slice(0, pageSize);
  const queues = nodes.filter(({ kind, name }) => kind === 'Queue' && !name.endsWith('*'));
  const more = found.length > pageSize;
  const content = [
    ...items.map(card),
    el('datalist', { id: 'queues' }, queues.map(({ name }) => el('option', { value: name }))),
    el('nav', { class: 'pager', 'aria-label': 'Pages' },
      after && el('a', { class: 'button', 'data-key': 'first', href: here({ after: null }) }, 'Oldest'),
      more && el('a', { class: 'button', href: here({ after: items[pageSize - 1].position }) }, 'Newer')),
  ];
  return { items, queues, isPart: more || Boolean(after), content };
}

/** @param {string} queue */
export async function itemsIn(queue) {
  const { items, content } = await pageOfItems({ queue });
  return section('Items', items.length === 0 && quiet('Nothing waits here.'), content);
}

/** @param {Item[]} items @param {string} [from] */
const bulkActions = (items, from) => [
  from && action('Dismiss all', () => remove({ queue: from, all: true }), { question: `Delete all that is in ${from}? That cannot be undone.` }),
  !items.every(isNote) && action('Requeue all', () => requeue({ all: true, from }),
    { question: `Requeue every dead letter of ${from ?? 'every queue'}? Each is run or sent again.` }),
];

/** @param {Route} route */
export async function deadLetters({ params }) {
  const from = params.get('queue') ?? undefined;
  const { items, queues, isPart, content } = await pageOfItems({ queue: from, dead: 'true' });
  const holding = queues.filter(({ dead }) => dead).map(({ name }) => `${name}-dlq`);
  return [
    heading('Dead letters', {
      about: 'Work that used up its attempts, oldest first. Fix the cause, then requeue it.',
      actions: items.length > 1 && bulkActions(items, from),
    }),
    (from || items.length > 0) && filters(
      choice('queue', 'Queue', 'All queues', options(holding, items.map((item) => item.queue))),
      el('span', { class: 'total' }, plural(items.length, 'dead letter'), isPart && ' on this page')),
    items.length === 0 && !isPart &&
      empty('No dead letters', 'An item that fails every attempt waits here, with its error.', 'leather dlq inspect'),
    content,
  ];
}
