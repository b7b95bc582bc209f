// The queues, with how much is in each.
/** @import { Route } from '../lib/route.js' */
/** @import { Flow } from '../lib/types.js' */
import { get } from '../lib/api.js';
import { filters, search } from '../lib/controls.js';
import { el } from '../lib/dom.js';
import { count, plural } from '../lib/format.js';
import { explained } from '../lib/health.js';
import { empty, heading, noMatch, quiet } from '../lib/parts.js';
import { href } from '../lib/route.js';
import { table } from '../lib/table.js';
import { addressOf, stateOf } from './flow.js';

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
