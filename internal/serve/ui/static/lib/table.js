// Tables, and the pages of a long one.
/** @import { Content } from './dom.js' */
/** @import { List } from './types.js' */
import { el } from './dom.js';
import { current, here } from './route.js';

/** @template T @typedef {[title: string, cell: (row: T) => Content, style?: 'number' | 'wide']} Column */

/**
 * A column with nothing in it is left out. With linger, a row that the user is in stays when newer rows push it out.
 * @template T @param {string} label @param {T[]} rows @param {(row: T) => string} key @param {Column<T>[]} columns
 */
export function table(label, rows, key, columns, linger = false) {
  const filled = columns
    .map(([title, cell, style]) => ({ title, style, cells: rows.map((row) => el('td', { class: style, 'data-key': title }, cell(row))) }))
    .filter(({ cells }) => cells.some((cell) => cell.textContent));
  return el('div', { class: 'table' }, el('table', { 'aria-label': label },
    el('thead', {}, el('tr', {}, filled.map(({ title, style }) => el('th', { scope: 'col', class: style }, title)))),
    el('tbody', {}, rows.map((row, i) => el('tr', { 'data-key': key(row), 'data-linger': linger }, filled.map(({ cells }) => cells[i]))))));
}

/** The parameters that ask for the page of records that the address names. */
export const page = () => ({ limit: 50, continue: current().params.get('after') });

/** @param {List<unknown>} listed */
export const pager = (listed) =>
  el('nav', { class: 'pager', 'aria-label': 'Pages' },
    current().params.has('after') && el('a', { class: 'button', 'data-key': 'newest', href: here({ after: null }) }, 'Newest'),
    listed.metadata.continue && el('a', { class: 'button', href: here({ after: listed.metadata.continue }) }, 'Older'));
