// The raw input.
/** @import { Results } from '../lib/records.js' */
/** @import { Route } from '../lib/route.js' */
/** @import { Hide } from '../lib/types.js' */
import { call, get } from '../lib/api.js';
import { action, choice, filters, search } from '../lib/controls.js';
import { el } from '../lib/dom.js';
import { bytes } from '../lib/format.js';
import { outline } from '../lib/outline.js';
import { code, empty, facts, heading, link, nameOf, noMatch, quiet, section, time, verbatim } from '../lib/parts.js';
import { facets, listRecords, options, period, snippetOf } from '../lib/records.js';
import { href } from '../lib/route.js';
import { pager, table } from '../lib/table.js';
import { lineage } from './lineage.js';

const mostBytes = 256 << 10;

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

/** A hide never changes, so the one on show is read once. */
let shown = { name: '', text: '' };

/** @param {string} name */
async function beginning(name) {
  if (shown.name === name) return shown.text;
  const reader = (await call(['hides', name, 'content'])).body?.getReader();
  const chunks = [];
  for (let size = 0; reader && size < mostBytes; ) {
    const { value } = await reader.read();
    if (!value) break;
    chunks.push(value);
    size += value.length;
  }
  await reader?.cancel();
  shown = { name, text: await new Blob(chunks).slice(0, mostBytes).text() };
  return shown.text;
}

/** @param {string} name */
async function download(name) {
  const url = URL.createObjectURL(await (await call(['hides', name, 'content'])).blob());
  el('a', { href: url, download: name }).click();
  URL.revokeObjectURL(url);
  return '';
}

/** @param {Route} route */
export async function hide({ path: [, name] }) {
  /** @type {Hide} */
  const found = await get(['hides', name]);
  const [text, family] = await Promise.all([beginning(name), lineage('hides', name)]);
  return [
    heading(name, { back: ['Hides', href(['hides'])], actions: action('Download', () => download(name), { needs: 'read' }) }),
    facts([
      ['Kind', found.hideKind],
      ['Source', found.source],
      ['Size', bytes(found.sizeBytes)],
      ['SHA-256', el('code', { title: found.digest }, found.digest.slice(0, 12))],
      ['Came in', time(found.metadata.creationTimestamp)],
    ]),
    family,
    section('Content',
      text.includes('\0') ? quiet('This is not text. Download it to look at it.') : verbatim(text),
      found.sizeBytes > mostBytes && el('p', { class: 'quiet' }, `Only the first ${bytes(mostBytes)} are shown.`)),
    found.details && section('Details', verbatim(outline(found.details).join('\n'))),
  ];
}
