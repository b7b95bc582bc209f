// The runs, a page at a time.
/** @import { Route } from '../lib/route.js' */
/** @import { List, Resource, Run } from '../lib/types.js' */
import { list } from '../lib/api.js';
import { choice, filters, search } from '../lib/controls.js';
import { el } from '../lib/dom.js';
import { count, duration, elapsed, preview, tokens } from '../lib/format.js';
import { phase } from '../lib/health.js';
import { agentLink, code, empty, heading, link, nameOf, noMatch, refLink, time } from '../lib/parts.js';
import { page, pager, table } from '../lib/table.js';

const phases = ['Running', 'Waiting', 'Parked', 'Succeeded', 'Failed', 'Cancelled'];

/** @param {Run[]} rows */
const runsTable = (rows) =>
  table('Runs', rows, nameOf, [
    ['Run', (run) => link('Run', nameOf(run), code(nameOf(run)))],
    ['Phase', (run) => phase(run.phase)],
    ['Agent', (run) => agentLink(run.agent)],
    ['For', (run) => [
      run.parent ? link('Run', run.parent, run.step ? `step ${run.step}` : 'its parent run') : refLink(run.owner),
      run.error && el('div', { class: 'why brief', title: run.error }, preview(run.error)),
    ], 'wide'],
    ['Tokens', (run) => count(tokens(run.usage)), 'number'],
    ['Took', (run) => run.finishedAt && duration(elapsed(run)), 'number'],
    ['Started', (run) => time(run.metadata.creationTimestamp), 'number'],
  ], true);

/** @param {Route} route */
export async function runs({ params }) {
  const [kind, ...name] = (params.get('owner') ?? '').split('/');
  const fields = { agent: params.get('agent'), phase: params.get('phase'), 'owner.kind': kind, 'owner.name': name.join('/'), 'metadata.name': params.get('id') };
  /** @type {[List<Run>, List<Resource>, List<Resource>, List<Resource>]} */
  const [listed, agents, curings, lifecycles] = await Promise.all([list('runs', fields, page()), list('agents'), list('curings'), list('lifecycles')]);
  const owners = [...curings.items, ...lifecycles.items].map((owner) => `${owner.kind}/${nameOf(owner)}`);
  const none = params.size ? noMatch('runs') : empty('No runs yet', 'Give a curing some work, or fire a schedule with leather trigger.', 'leather ingest FILE --kind note --curing NAME');
  return [
    heading('Runs', { about: 'Every run of an agent or of steps, newest first.' }),
    filters(
      search('id', 'Run id'),
      choice('phase', 'Phase', 'Any phase', phases),
      choice('agent', 'Agent', 'Any agent', agents.items.map(nameOf)),
      choice('owner', 'Started by', 'Any curing or schedule', owners)),
    listed.items.length ? runsTable(listed.items) : none,
    pager(listed),
  ];
}
