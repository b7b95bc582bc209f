// All resources, or those of one kind with the columns that `leather get` has.
/** @import { Route } from '../lib/route.js' */
/** @import { Resource } from '../lib/types.js' */
/** @import { Column } from '../lib/table.js' */
import { get, request } from '../lib/api.js';
import { choice, filters, search } from '../lib/controls.js';
import { el } from '../lib/dom.js';
import { plural, words } from '../lib/format.js';
import { health, readinessAndWhy } from '../lib/health.js';
import { code, empty, heading, link, noMatch, quiet } from '../lib/parts.js';
import { table } from '../lib/table.js';

/** The kinds of resources that the server has. @returns {Promise<string[]>} */
async function loadKinds() {
  /** @type {{resources: {kind: string, categories?: string[]}[]}} */
  const { resources: all } = await (await request('apis/leather/v1')).json();
  return all.filter(({ categories }) => categories?.includes('all')).map(({ kind }) => kind);
}

/** @typedef {{cells: string[], object: Resource}} Row */
/** @typedef {{columnDefinitions: {name: string, priority: number}[], rows: Row[]}} Table */

/** @param {string | null} kind @returns {Promise<Table>} */
async function load(kind) {
  if (kind) return get([kind], { includeObject: 'Object' }, { headers: { Accept: 'application/json;as=Table;v=v1;g=meta.k8s.io' } });
  /** @type {{items: Resource[]}} */
  const { items } = await get(['resources']);
  return { columnDefinitions: [], rows: items.map((object) => ({ cells: [], object })) };
}

/** @param {Resource} resource @param {URLSearchParams} params */
function matches({ kind, metadata, status }, params) {
  const labels = Object.entries(metadata.labels ?? {}).map((pair) => pair.join('='));
  const text = [`${kind}/${metadata.name}`, ...labels].join(' ').toLowerCase();
  const state = health(status?.conditions).tone === 'good' ? 'ready' : 'trouble';
  return text.includes((params.get('q') ?? '').toLowerCase()) && (params.get('state') ?? state) === state;
}

/** @param {Table} listed @returns {Column<Row>[]} */
const ownColumns = (listed) =>
  listed.columnDefinitions.flatMap(({ name, priority }, i) =>
    priority || ['NAME', 'READY', 'REASON'].includes(name) ? [] : [[words(name.toLowerCase()), (row) => row.cells[i]]]);

/** @type {Column<Row>[]} */
const commonColumns = [
  ['Kind', ({ object }) => object.kind],
  ['File', ({ object }) => object.metadata.origin?.file && quiet(code(object.metadata.origin.file.split('/').pop()))],
];

/** @param {Route} route */
export async function resources({ params }) {
  const kind = params.get('kind');
  const [listed, kinds] = await Promise.all([load(kind), loadKinds()]);
  const all = listed.rows;
  const rows = all.filter((row) => matches(row.object, params));
  const none = all.length ? noMatch('resources') : empty(`No ${kind ? `${kind} ` : ''}resources yet`, 'Declare some in a directory, and apply it.', 'leather apply -f DIR');
  return [
    heading('Resources', { about: 'What your files declare, and how each is doing.' }),
    filters(
      search('q', 'Filter by name or label'),
      choice('kind', 'Kind', 'All kinds', kinds),
      choice('state', 'State', 'Any state', [['ready', 'Ready'], ['trouble', 'Needs attention']]),
      el('span', { class: 'total' }, plural(rows.length, 'resource'))),
    rows.length === 0 ? none : table('Resources', rows, ({ object }) => `${object.kind}/${object.metadata.name}`, [
      ['Name', ({ object }) => link(object.kind, object.metadata.name)],
      ...(kind ? ownColumns(listed) : commonColumns),
      ['State', ({ object }) => readinessAndWhy(object), 'wide'],
    ]),
  ];
}
