// What has come of one input, over all its stages. It needs no more of a token than that the work is its own.
/** @import { Approval, Leg, List, Outcome } from '../lib/types.js' */
import { viewer } from '../content/viewer.js';
import { call, get, list, optional, post, Refusal } from '../lib/api.js';
import { action } from '../lib/controls.js';
import { el } from '../lib/dom.js';
import { plural, tokens } from '../lib/format.js';
import { phase } from '../lib/health.js';
import { link, notice, quiet, refLink, section } from '../lib/parts.js';
import { current, redraw } from '../lib/route.js';
import { may } from '../lib/scope.js';
import { pendingCard } from './approvals.js';
import { ratingCard } from './ratings.js';
import { progressOf } from './run.js';

/** @param {Leg} leg */
export const hasEnded = ({ state }) => ['Succeeded', 'Failed', 'Cancelled', 'Dropped'].includes(state);

/** The server tells of work that has failed under a status that says so. @param {string} id @returns {Promise<Outcome>} */
export const outcomeOf = (id) =>
  call(['outcomes', id]).then((response) => response.json(), (error) => {
    if (error instanceof Refusal && 'state' in error.body) return error.body;
    throw error;
  });

/** @param {Leg} leg */
export const answerOf = (leg) => [
  leg.why && notice(leg.state === 'Failed' ? 'bad' : 'warn', leg.why),
  leg.warnings?.map((warning) => notice('warn', warning)),
  leg.draft && el('pre', { class: 'draft' }, leg.draft),
  viewer(leg.answer, { label: 'Answer', name: leg.run }),
];

/** @param {Leg} leg @param {number} i */
const legCard = (leg, i) =>
  el('article', { class: 'card', 'data-key': i, 'aria-label': 'Outcome' },
    el('header', {},
      el('span', { role: 'status' }, phase(leg.state)),
      leg.owner && el('h2', {}, refLink(leg.owner)),
      may('read') && el('span', { class: 'end actions' }, link('Artifact', leg.artifact, 'See the artifact'), link('Run', leg.run, 'See the run'))),
    answerOf(leg));

/** @param {string} id */
const cancel = (id) =>
  action('Cancel', async () => {
    await post(`outcomes/${id}/cancel`, {});
    return 'Cancelled';
  }, { needs: 'ask', question: 'Cancel what is left of this work? It cannot be resumed.' });

/** What a run asks of a person, and its steps so far. @param {string} name */
async function insideOf(name) {
  /** @type {Promise<List<Approval>>} */
  const pending = list('approvals', { run: name, state: 'Pending' });
  const [{ items }, run] = await Promise.all([pending, optional(get(['runs', name]))]);
  return { asking: items.map((approval) => pendingCard(approval, false)), progress: run && (await progressOf(run)) };
}

let nextLook = 0;

/** The stream of changes tells of no drafts, and is closed to a token that can only ask. @param {Outcome} outcome */
function lookAgain(outcome) {
  clearTimeout(nextLook);
  if (hasEnded(outcome)) return;
  const look = () => document.hidden || current().params.get('work') !== outcome.id || redraw();
  nextLook = setTimeout(look, outcome.state === 'Running' ? 400 : 1000);
}

/** Shows the work on a hide, and has the view drawn again for as long as that goes on and the address names it. @param {string} id */
export async function watch(id) {
  const outcome = await optional(outcomeOf(id));
  if (!outcome) return notice('warn', `${id} is no longer kept, or is not this token's to see.`);
  const inside = outcome.run && may('read') ? await insideOf(outcome.run) : undefined;
  const spent = tokens(outcome.usage);
  lookAgain(outcome);
  return [
    section('Outcome',
      (outcome.legs ?? [outcome]).map(legCard),
      inside?.asking,
      el('div', { class: 'actions', 'data-key': id },
        hasEnded(outcome) ? spent > 0 && quiet(plural(spent, 'token')) : cancel(id)),
      outcome.state === 'Succeeded' && outcome.run && ratingCard(outcome.run, false)),
    inside?.progress?.steps,
  ];
}
