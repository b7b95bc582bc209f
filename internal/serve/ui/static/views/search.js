// What the search box finds among runs, artifacts and hides.
/** @import { Found, Results } from '../lib/records.js' */
/** @import { Route } from '../lib/route.js' */
/** @import { Artifact, Hide, Run } from '../lib/types.js' */
import { choice, filters } from '../lib/controls.js';
import { phase } from '../lib/health.js';
import { code, empty, heading, link, nameOf, time } from '../lib/parts.js';
import { period, searchRecords, snippetOf } from '../lib/records.js';
import { pager, table } from '../lib/table.js';

/** @typedef {Run | Artifact | Hide} Searched */

const advice = 'Type words that a run, an artifact or a hide contains, or the start of its id. Case and accents do not count.';

/** @param {Searched} record */
function origin(record) {
  if ('phase' in record) return [phase(record.phase), ' ', record.agent || record.owner?.name];
  return 'curing' in record ? record.curing : record.hideKind;
}

/** @param {Found<Searched>[]} rows */
const resultsTable = (rows) =>
  table('Matches', rows, (record) => `${record.kind}/${nameOf(record)}`, [
    ['Match', (record) => [link(record.kind, nameOf(record), code(nameOf(record))), snippetOf(record)], 'wide'],
    ['Kind', (record) => record.kind],
    ['Of', origin],
    ['Made', (record) => time(record.metadata.creationTimestamp), 'number'],
  ], true);

/** @param {Route} route */
export async function searchResults({ params }) {
  const words = params.get('q');
  /** @type {Results<Searched>} */
  const found = words ? await searchRecords({ kind: params.get('kind') }) : { items: [], metadata: {} };
  return [
    heading('Search', { about: 'Runs, artifacts and hides that have all the words, newest first.' }),
    filters(choice('kind', 'Kind', 'All kinds', [['runs', 'Runs'], ['artifacts', 'Artifacts'], ['hides', 'Hides']]), period()),
    found.caveat,
    found.items.length ? resultsTable(found.items) : empty(words ? 'Nothing matches' : 'What are you looking for?', advice, 'leather search WORDS'),
    pager(found),
  ];
}
