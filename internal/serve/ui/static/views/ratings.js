// What people think of a run's answer, and the buttons with which to say so.
import { get, post } from '../lib/api.js';
import { action } from '../lib/controls.js';
import { el } from '../lib/dom.js';
import { badge, quiet, section, time } from '../lib/parts.js';
import { table } from '../lib/table.js';

/** @typedef {{rater: string, by: string, verdict: 'good' | 'bad', expect?: string, note?: string, ratedAt: string}} Rating */

const by = 'devtools';

/** @param {string} run @param {'good' | 'bad'} verdict */
const rate = (run, verdict) => async (/** @type {HTMLElement} */ button) => {
  const [expect, note] = button.closest('footer')?.querySelectorAll('input') ?? [];
  await post(`runs/${run}/rate`, { verdict, expect: expect.value, note: note.value, by });
  expect.value = '';
  note.value = '';
  return `Rated ${verdict}`;
};

/** @param {string} run */
const withdraw = (run) => async () => {
  await post(`runs/${run}/unrate`, { by });
  return 'Rating withdrawn';
};

/** @param {string} run */
export async function ratings(run) {
  /** @type {[Rating[], {name?: string, scope: string}]} */
  const [given, self] = await Promise.all([get(['runs', run, 'ratings']), get(['self'])]);
  const mayRate = self.scope === 'admin';
  const me = self.name ? `token/${self.name}` : `user/${by}`;
  return (mayRate || given.length > 0) && section('Ratings',
    given.length > 0 && table('Ratings', given, (r) => r.rater, [
      ['Verdict', (r) => badge(r.verdict, r.verdict)],
      ['By', (r) => quiet(r.by)],
      ['Expected', (r) => r.expect, 'wide'],
      ['Note', (r) => r.note, 'wide'],
      ['When', (r) => time(r.ratedAt)],
    ]),
    mayRate && el('article', { class: 'card', 'data-key': run },
      el('footer', {},
        el('input', { 'data-key': 'expect', 'aria-label': 'Expected answer', placeholder: 'If bad, what it should say (optional)' }),
        el('input', { 'data-key': 'note', 'aria-label': 'Note', placeholder: 'Note (optional)' }),
        action('Good', rate(run, 'good')),
        action('Bad', rate(run, 'bad')),
        given.some((r) => r.rater === me) && action('Withdraw', withdraw(run)))));
}
