// What people think of the answers, and the buttons with which to say so.
/** @import { Route } from '../lib/route.js' */
/** @import { Column } from '../lib/table.js' */
/** @import { List, Ref, Resource } from '../lib/types.js' */
import { get, list, post } from '../lib/api.js';
import { action, choice, filters } from '../lib/controls.js';
import { el } from '../lib/dom.js';
import { count } from '../lib/format.js';
import { agentLink, badge, code, empty, heading, link, nameOf, noMatch, quiet, refLink, section, time } from '../lib/parts.js';
import { caller, may } from '../lib/scope.js';
import { pager, table } from '../lib/table.js';

/** @typedef {{run: string, rater: string, by: string, verdict: 'good' | 'bad', expect?: string, note?: string, ratedAt: string}} Rating */
/** @typedef {{agent?: string, owner?: Ref}} Rated */
/** @typedef {{newest: (Rating & Rated)[], revisions: (Rated & {revision: string, good: number, bad: number})[]}} Ratings */

const by = 'devtools';
const pageSize = 50;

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

/** @param {string} run @param {boolean} rated says that the user has a rating of it to withdraw */
export const ratingCard = (run, rated) =>
  may('ask') && el('article', { class: 'card', 'data-key': run, 'aria-label': 'Rate the answer' },
    el('footer', {},
      el('input', { 'data-key': 'expect', 'aria-label': 'Expected answer', placeholder: 'If bad, what it should say (optional)' }),
      el('input', { 'data-key': 'note', 'aria-label': 'Note', placeholder: 'Note (optional)' }),
      action('Good', rate(run, 'good'), { needs: 'ask' }),
      action('Bad', rate(run, 'bad'), { needs: 'ask' }),
      rated && action('Withdraw', withdraw(run), { needs: 'ask' })));

/** @type {Column<Rating>[]} */
const ratingColumns = [
  ['Verdict', (r) => badge(r.verdict, r.verdict)],
  ['By', (r) => quiet(r.by)],
  ['Expected', (r) => r.expect, 'wide'],
  ['Note', (r) => r.note, 'wide'],
  ['When', (r) => time(r.ratedAt)],
];

/** @param {string} run */
export async function ratings(run) {
  /** @type {Rating[]} */
  const given = await get(['runs', run, 'ratings']);
  const me = caller?.name ? `token/${caller.name}` : `user/${by}`;
  const card = ratingCard(run, given.some((r) => r.rater === me));
  return (card || given.length > 0) && section('Ratings', given.length > 0 && table('Ratings', given, (r) => r.rater, ratingColumns), card);
}

/** @param {Rated} rated */
const subject = ({ agent, owner }) => (agent ? agentLink(agent) : refLink(owner));

/** @param {Route} route */
export async function allRatings({ params }) {
  const wanted = { agent: params.get('agent'), verdict: params.get('verdict'), before: params.get('after'), limit: pageSize + 1 };
  /** @type {[Ratings, List<Resource>]} */
  const [{ newest, revisions }, agents] = await Promise.all([get(['ratings'], wanted), list('agents')]);
  const items = newest.slice(0, pageSize);
  const none = params.size ? noMatch('ratings') : empty('No ratings yet', 'Rate an answer on the page of its run.', 'leather feedback RUN --good');
  return [
    heading('Ratings', { about: 'What people think of the answers, newest first.' }),
    filters(choice('agent', 'Agent', 'Any agent', agents.items.map(nameOf)), choice('verdict', 'Verdict', 'Good and bad', ['good', 'bad'])),
    revisions.length > 0 && table('Rated runs by revision', revisions, (r) => `${r.agent} ${r.owner?.name} ${r.revision}`, [
      ['Runs of', subject],
      ['Revision', (r) => code(r.revision), 'wide'],
      ['Good', (r) => count(r.good), 'number'],
      ['Bad', (r) => count(r.bad), 'number'],
    ]),
    items.length === 0 ? none : section('Newest', table('Ratings', items, (r) => `${r.run} ${r.rater}`, [
      ['Run', (r) => link('Run', r.run, code(r.run))],
      ['Of', subject],
      ...ratingColumns,
    ])),
    pager({ items, metadata: { continue: newest.length > pageSize ? items[pageSize - 1].ratedAt : undefined } }),
  ];
}
