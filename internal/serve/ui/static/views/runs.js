// The runs, a page at a time.
/** @import { Found, Results } from '../lib/records.js' */
/** @import { Route } from '../lib/route.js' */
/** @import { List, Resource, Run } from '../lib/types.js' */
import { list } from '../lib/api.js';
import { choice, filters, search } from '../lib/controls.js';
import { el } from '../lib/dom.js';
import { count, duration, elapsed, preview, tokens } from '../lib/format.js';
import { phase } from '../lib/health.js';
import { agentLink, code, empty, heading, link, nameOf, noMatch, refLink, time } from '../lib/parts.js';
import { everyAgent, facets, listRecords, options, period, snippetOf } from '../lib/records.js';
import { pager, table } from '../lib/table.js';

const phases = ['Running', 'Waiting', 'Parked', 'Succeeded', 'Failed', 'Cancelled'];

/** @param {Found<Run>[]} rows */
const runsTable = (rows) =>
  table('Runs', rows, nameOf, [
    ['Run', (run) => link('Run', nameOf(run), code(nameOf(run)))],
    ['Phase', (run) => phase(run.phase)],
    ['Agent', (run) => agentLink(run.agent)],
    ['For', (run) => [
      run.parent ? link('Run', run.parent, run.step ? `step ${run.step}` : 'its parent run') : refLink(run.owner),
      run.error && el('div', { class: 'why brief', title: run.error }, preview(run.error)),
      snippetOf(run),
    ], 'wide'],
    ['Tokens', (run) => count(tokens(run.usage)), 'number'],
    ['Took', (run) => run.finishedAt && duration(elapsed(run)), 'number'],
    ['Started', (run) => time(run.metadata.creationTimestamp), 'number'],
  ], true);

/** @param {Route} route */
export async function runs({ params }) {
  const [kind, ...name] = (params.get('owner') ?? '').split('/');
  const fields = { agent: params.get('agent'), phase: params.get('phase'), 'owner.kind': kind, 'owner.name': name.join('/') };
  /** @type {[Results<Run>, string[], List<Resource>, List<Resource>, Record<string, string[]>]} */
  const [listed, agents, curings, lifecycles, stored] = await Promise.all([
    listRecords('runs', fields), everyAgent(), list('curings'), list('lifecycles'), facets('runs'),
  ]);
  const owners = [...curings.items, ...lifecycles.items].map((owner) => `${owner.kind}/${nameOf(owner)}`);
  const none = params.size ? noMatch('runs') : empty('No runs yet', 'Give a curing some work, or fire a schedule with leather trigger.', 'leather ingest FILE --kind note --curing NAME');
  return [
    heading('Runs', { about: 'Every run of an agent or of steps, newest first.' }),
    filters(
      search('q', 'Words, or the start of an id'),
      choice('phase', 'Phase', 'Any phase', phases),
      choice('agent', 'Agent', 'Any agent', options(agents, listed.items.map((run) => run.agent))),
      choice('owner', 'Started by', 'Any curing or schedule', options(owners, stored.owner)),
      period()),
    listed.caveat,
    listed.items.length ? runsTable(listed.items) : none,
    pager(listed),
  ];
}
