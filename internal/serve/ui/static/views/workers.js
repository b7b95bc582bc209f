// The pollers and drop folders.
/** @import { List, Worker } from '../lib/types.js' */
import { list } from '../lib/api.js';
import { count } from '../lib/format.js';
import { readinessAndWhy } from '../lib/health.js';
import { outline } from '../lib/outline.js';
import { code, empty, heading, link, nameOf, quiet, time } from '../lib/parts.js';
import { table } from '../lib/table.js';
import { canTrigger, verbButton } from './resource.js';

export async function workers() {
  /** @type {List<Worker>} */
  const { items } = await list('workers');
  return [
    heading('Workers', { about: 'Each polls a URL or watches a folder, and queues what is new.' }),
    items.length === 0 ? empty('No workers yet', 'Declare a Worker to turn a feed, an API or a drop folder into work.', 'leather explain worker') : table('Workers', items, nameOf, [
      ['Worker', (w) => link('Worker', nameOf(w))],
      ['State', readinessAndWhy, 'wide'],
      ['From', ({ spec }) => code(spec.path ?? outline(spec.url).join(' '))],
      ['To', (w) => link('Queue', w.spec.output.queue)],
      ['Every', (w) => w.spec.interval],
      ['Last poll', (w) => time(w.status?.lastPoll) ?? quiet('never')],
      ['Items', (w) => count(w.status?.items ?? 0), 'number'],
      ['Action', (w) => canTrigger(w) && verbButton('Trigger', w, 'Poll now')],
    ]),
  ];
}
