// Queues, and the dead letters that fell out of them.
/** @import { Route } from '../lib/route.js' */
/** @import { Flow, Item } from '../lib/types.js' */
import { get, post } from '../lib/api.js';
import { action, choice, filters, search } from '../lib/controls.js';
import { el } from '../lib/dom.js';
import { count, json, plural, preview } from '../lib/format.js';
import { explained } from '../lib/health.js';
import { code, empty, heading, link, noMatch, quiet, section, time, verbatim } from '../lib/parts.js';
import { href } from '../lib/route.js';
import { table } from '../lib/table.js';
import { addressOf, stateOf } from './flow.js';

const mostItems = 100;

/** @param {number} [n] */
const figure = (n) => (n ? count(n) : quiet('0'));

/** @param {Route} route */
export async function queues({ params }) {
  /** @type {Flow} */
  const { nodes } = await get(['flow']);
  const all = nodes.filter((node) => node.kind === 'Queue').sort((a, b) => a.name.localeCompare(b.name));
  const rows = all.filter((q) => q.name.toLowerCase().includes((params.get('q') ?? '').toLowerCase()));
  const none = all.length ? noMatch('queues') : empty('No queues yet', 'A queue exists as soon as a Curing, a Worker or an item names it.', 'leather ingest FILE --kind note --queue inbox');
  const deadOf = (/** @type {string} */ name) => href(['deadletters'], { queue: name.endsWith('*') ? null : `${name}-dlq` });
  return [
    heading('Queues', { about: 'What waits, what is being worked, and what has been given up on.' }),
    filters(search('q', 'Filter by name'), el('span', { class: 'total' }, plural(rows.length, 'queue'))),
    rows.length === 0 ? none : table('Queues', rows, (q) => q.id, [
      ['Queue', (q) => el('a', { href: addressOf(q) }, q.name)],
      ['State', (q) => explained(stateOf(q)), 'wide'],
      ['Waiting', (q) => figure(q.depth), 'number'],
      ['Running', (q) => figure(q.running), 'number'],
      ['Parked', (q) => (q.parked ? el('a', { class: 'badge warn', href: href(['approvals']) }, `${count(q.parked)} parked`) : figure()), 'number'],
      ['Dead', (q) => (q.dead ? el('a', { class: 'badge bad', href: deadOf(q.name) }, `${count(q.dead)} dead`) : figure()), 'number'],
    ]),
  ];
}

/** The items at the front of a queue. @param {string} queue */
export async function waitingIn(queue) {
  /** @type {Item[]} */
  const items = await get(['deadletters'], { queue, limit: 20 });
  return items.length > 0 && section('Next in line', table('Next in line', items, (item) => item.id, [
    ['Item', (item) => code(item.id)],
    ['Input', (item) => [link('Hide', item.hide) ?? code(preview(json(item.payload))), item.error && el('div', { class: 'why' }, item.error)], 'wide'],
    ['Attempts', (item) => item.attempts, 'number'],
    ['Queued', (item) => time(item.enqueuedAt), 'number'],
  ]));
}

/** @param {{ids?: string[], all?: boolean, from?: string}} which */
async function requeue(which) {
  /** @type {Item[]} */
  const moved = await post('requeue', which);
  return `Requeued ${plural(moved.length, 'item')}`;
}

/** @param {{queue: string, ids?: string[], all?: boolean}} which */
async function dismiss(which) {
  /** @type {{items: number}} */
  const { items } = await post('items/remove', { ...which, by: 'devtools' });
  return `Dismissed ${plural(items, 'item')}`;
}

/** A tool call that did not get through is only noted here. Its run went on, so nothing would take it. @param {Item} item */
const isNote = ({ queue, diedIn }) => queue === 'outbound-dlq' && !diedIn;

/** @param {Item[]} items @param {string} [from] */
const bulkActions = (items, from) => [
  from && action('Dismiss all', () => dismiss({ queue: from, all: true }), { question: `Delete all that is in ${from}? That cannot be undone.` }),
  !items.every(isNote) && action('Requeue all', () => requeue({ all: true, from }),
    { question: `Requeue every dead letter of ${from ?? 'every queue'}? Each is run or sent again.` }),
];

/** @param {Item} item */
const letter = (item) =>
  el('article', { class: 'card', 'data-key': item.id, 'aria-label': item.id },
    el('header', {},
      el('h2', {}, item.diedIn ? link('Queue', item.diedIn) : item.queue),
      quiet(plural(item.attempts, 'attempt'), ' · ', time(item.enqueuedAt)),
      el('span', { class: 'end actions' },
        action('Dismiss', () => dismiss({ queue: item.queue, ids: [item.id] }), { question: `Delete ${item.id}? That cannot be undone.` }),
        !isNote(item) && action('Requeue', () => requeue({ ids: [item.id], from: item.queue }), { style: 'primary' }))),
    isNote(item) && quiet('This tool call did not get through. Its agent was told so, and there is nothing to requeue.'),
    item.error && el('p', { class: 'notice bad' }, item.error),
    item.payload !== undefined && el('details', {}, el('summary', {}, 'Payload'), verbatim(json(item.payload))),
    el('footer', {}, link('Run', item.run, 'See the run'), link('Hide', item.hide, 'See the input'), quiet(code(item.id))));

/** @param {Route} route */
export async function deadLetters({ params }) {
  const from = params.get('queue') ?? undefined;
  /** @type {Item[]} */
  const items = await get(['deadletters'], { queue: from, limit: mostItems + 1 });
  return [
    heading('Dead letters', {
      about: 'Work that used up its attempts. Fix the cause, then requeue it.',
      actions: items.length > 1 && bulkActions(items, from),
    }),
    (from || items.length > 0) && filters(
      choice('queue', 'Queue', 'All queues', items.map((item) => item.queue)),
      el('span', { class: 'total' }, items.length > mostItems ? `The oldest ${mostItems}` : plural(items.length, 'dead letter'))),
    items.length ? items.slice(0, mostItems).map(letter) : empty('No dead letters', 'An item that fails every attempt waits here, with its error.', 'leather dlq inspect'),
  ];
}
