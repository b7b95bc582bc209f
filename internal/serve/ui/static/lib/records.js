// What the lists of runs, artifacts and hides share: search, the period, and the values that their filters offer.
/** @import { Params } from './route.js' */
/** @import { List } from './types.js' */
import { get, list, Refusal, selector } from './api.js';
import { choice } from './controls.js';
import { el } from './dom.js';
import { plural } from './format.js';
import { nameOf, notice } from './parts.js';
import { current, redrawSoon } from './route.js';
import { page } from './table.js';

/** @typedef {{text: string, match?: boolean}[]} Snippet */
/** @template T @typedef {T & {snippet?: Snippet}} Found */
/** caveat says why a search may have missed something. @template T @typedef {List<Found<T>> & {caveat?: Node}} Results */

/** A row shows only the start of an artifact, and a page of whole ones may be too large to read. */
const bytes = 1000;

/** Returns the page of search results that the address asks for. @template T @param {Params} filter @returns {Promise<Results<T>>} */
export async function searchRecords(filter) {
  const { params } = current();
  try {
    /** @type {List<{record: T, snippet: Snippet}> & {unindexed?: number}} */
    const { items, metadata, unindexed } = await get(['search'], { q: params.get('q'), since: params.get('since'), bytes, ...filter, ...page() });
    const results = { items: items.map(({ record, snippet }) => ({ ...record, snippet })), metadata };
    if (!unindexed) return results;
    redrawSoon();
    return { ...results, caveat: notice('busy', `Still indexing ${plural(unindexed, 'older record')}, so more matches may follow.`) };
  } catch (error) {
    // The field must stay on the page while it holds something that cannot be searched for.
    if (!(error instanceof Refusal) || error.status !== 400) throw error;
    return { items: [], metadata: {}, caveat: notice('warn', `Not searched: ${error.message}.`) };
  }
}

/**
 * Returns the page of one kind that the address asks for: all that have some fields, or those of them that a search finds.
 * @template T @param {string} kinds @param {Params} fields @returns {Promise<Results<T>>}
 */
export function listRecords(kinds, fields) {
  const { params } = current();
  if (params.get('q')) return searchRecords({ kind: kinds, fieldSelector: selector(fields) });
  return list(kinds, fields, { since: params.get('since'), bytes, ...page() });
}

/** @param {{snippet?: Snippet}} found */
export const snippetOf = ({ snippet }) =>
  snippet && el('div', { class: 'snippet' }, snippet.map(({ text, match }) => (match ? el('mark', {}, text) : text)));

export const period = () =>
  choice('since', 'Period', 'Any time', [['1h', 'Last hour'], ['24h', 'Last 24 hours'], ['168h', 'Last 7 days'], ['720h', 'Last 30 days']]);

/** The server reads every record for these, so a live view asks only now and then. */
const facetsLast = 30000;

/** @type {Map<string, Promise<Record<string, string[]>>>} */
const knownFacets = new Map();

/** Returns, by field, every value that the stored records of a kind have. @param {string} kinds */
export function facets(kinds) {
  const known = knownFacets.get(kinds);
  if (known) return known;
  /** @type {Promise<Record<string, string[]>>} */
  const asked = get(['facets', kinds]);
  const forget = () => knownFacets.delete(kinds);
  knownFacets.set(kinds, asked);
  asked.then(() => setTimeout(forget, facetsLast), forget);
  return asked;
}

/** Joins lists of values into the options of a filter. @param {string[][]} lists */
export const options = (...lists) => [...new Set(lists.flat())].filter(Boolean).sort();

/** Returns the agents that are declared, and those that only their runs still name. */
export async function everyAgent() {
  const [declared, { agent }] = await Promise.all([list('agents'), facets('runs')]);
  return options(declared.items.map(nameOf), agent);
}
