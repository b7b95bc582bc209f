// The raw input.
/** @import { Results } from '../lib/records.js' */
/** @import { Route } from '../lib/route.js' */
/** @import { Hide } from '../lib/types.js' */
import { marked } from '../content/text.js';
import { viewer } from '../content/viewer.js';
import { get } from '../lib/api.js';
import { choice, filters, search } from '../lib/controls.js';
import { el } from '../lib/dom.js';
import { bytes } from '../lib/format.js';
import { code, empty, facts, heading, link, nameOf, noMatch, section, time } from '../lib/parts.js';
import { facets, listRecords, options, period, snippetOf } from '../lib/records.js';
import { href } from '../lib/route.js';
import { pager, table } from '../lib/table.js';
import { contentOf, downloadButton } from './document.js';
import { lineage } from './lineage.js';

/** @param {Route} route */
export async function hides({ params }) {
  /** @type {[Results<Hide>, Record<string, string[]>]} */
  const [listed, stored] = await Promise.all([
    listRecords('hides', { hideKind: params.get('kind'), source: params.get('source') }), facets('hides'),
  ]);
  const none = params.size ? noMatch('hides') : empty('No hides yet', 'Whatever a webhook, a worker or you put in is kept as a hide.', 'leather ingest FILE --kind note --queue inbox');
  return [
    heading('Hides', { about: 'The raw input, as it came in, newest first.' }),
    filters(
      search('q', 'Words, or the start of an id'),
      choice('kind', 'Kind', 'Any kind', options(stored.hideKind, listed.items.map((h) => h.hideKind))),
      choice('source', 'Source', 'Any source', options(stored.source, listed.items.map((h) => h.source))),
      period()),
    listed.caveat,
    listed.items.length === 0 ? none : table('Hides', listed.items, nameOf, [
      ['Hide', (h) => link('Hide', nameOf(h), code(nameOf(h)))],
      ['Kind', (h) => h.hideKind],
      ['Source', (h) => h.source],
      ['Match', snippetOf, 'wide'],
      ['Size', (h) => bytes(h.sizeBytes), 'number'],
      ['Came in', (h) => time(h.metadata.creationTimestamp), 'number'],
    ], true),
    pager(listed),
  ];
}

/** @param {Route} route */
export async function hide({ path: [, name] }) {
  /** @type {Hide} */
  const found = await get(['hides', name]);
  return [
    heading(name, { back: ['Hides', href(['hides'])], actions: downloadButton(found) }),
    facts([
      ['Kind', found.hideKind],
      ['Source', found.source],
      ['File', found.fileName && marked(found.fileName)],
      ['Type', found.mediaType],
      ['Size', bytes(found.sizeBytes)],
      ['SHA-256', el('code', { title: found.digest }, found.digest.slice(0, 12))],
      ['Came in', time(found.metadata.creationTimestamp)],
    ]),
    contentOf(found),
    await lineage('hides', name),
    found.details && section('Details', viewer(JSON.stringify(found.details, null, 2), { name: `${name}-details` })),
  ];
}
