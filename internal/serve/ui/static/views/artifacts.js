// The answers that were kept.
/** @import { Results } from '../lib/records.js' */
/** @import { Route } from '../lib/route.js' */
/** @import { Artifact } from '../lib/types.js' */
import { get } from '../lib/api.js';
import { choice, filters, search } from '../lib/controls.js';
import { preview } from '../lib/format.js';
import { code, empty, facts, heading, link, nameOf, noMatch, section, time } from '../lib/parts.js';
import { facets, listRecords, options, period, snippetOf } from '../lib/records.js';
import { href } from '../lib/route.js';
import { pager, table } from '../lib/table.js';
import { artifactViewer } from './answer.js';
import { lineage } from './lineage.js';

/** @param {Route} route */
export async function artifacts({ params }) {
  /** @type {[Results<Artifact>, Record<string, string[]>]} */
  const [listed, stored] = await Promise.all([
    listRecords('artifacts', { curing: params.get('curing'), agent: params.get('agent') }), facets('artifacts'),
  ]);
  const none = params.size ? noMatch('artifacts') : empty('No artifacts yet', 'A curing keeps each answer as an artifact. Give one some work.', 'leather ingest FILE --kind note --curing NAME');
  return [
    heading('Artifacts', { about: 'The answers that agents gave, newest first.' }),
    filters(
      search('q', 'Words, or the start of an id'),
      choice('curing', 'Made by', 'Any curing or schedule', options(stored.curing, listed.items.map((a) => a.curing))),
      choice('agent', 'Agent', 'Any agent', options(stored.agent, listed.items.map((a) => a.agent))),
      period()),
    listed.caveat,
    listed.items.length === 0 ? none : table('Artifacts', listed.items, nameOf, [
      ['Artifact', (a) => link('Artifact', nameOf(a), code(nameOf(a)))],
      ['Made by', (a) => a.curing],
      ['Content', (a) => snippetOf(a) ?? preview(a.content), 'wide'],
      ['Made', (a) => time(a.metadata.creationTimestamp), 'number'],
    ], true),
    pager(listed),
  ];
}

/** @param {Route} route */
export async function artifact({ path: [, name] }) {
  /** @type {Artifact} */
  const found = await get(['artifacts', name]);
  return [
    heading(name, { back: ['Artifacts', href(['artifacts'])] }),
    facts([
      ['Made by', found.curing],
      ['Agent', link('Agent', found.agent)],
      ['Revision', code(found.revision)],
      ['Run', link('Run', found.run)],
      ['Queue', found.queue],
      ['Made', time(found.metadata.creationTimestamp)],
    ]),
    section('Content', artifactViewer(found)),
    await lineage('artifacts', name),
  ];
}
