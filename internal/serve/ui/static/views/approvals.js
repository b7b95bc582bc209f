// Tool calls that wait for a person, and those that have been decided.
/** @import { Route } from '../lib/route.js' */
/** @import { Approval, List, Run } from '../lib/types.js' */
import { deferred } from '../content/deferred.js';
import { viewer } from '../content/viewer.js';
import { get, journal, list, optional, post } from '../lib/api.js';
import { action, choice, filters } from '../lib/controls.js';
import { el } from '../lib/dom.js';
import { count, json, preview } from '../lib/format.js';
import { phase } from '../lib/health.js';
import { agentLink, code, empty, facts, heading, link, nameOf, noMatch, quiet, refLink, time } from '../lib/parts.js';
import { href } from '../lib/route.js';
import { page, pager } from '../lib/table.js';
import { stepList } from './steps.js';
import { condense, timeline } from './timeline.js';

const mostPending = 100;

/** @param {Approval} approval */
const isStep = ({ tool }) => tool.startsWith('step ');

/** A step is asked for by its Curing or Lifecycle, which is no agent. @param {Approval} approval */
const asker = (approval) => (isStep(approval) ? approval.agent : agentLink(approval.agent));

/** @param {Approval} approval */
const request = (approval) =>
  viewer(json(approval.arguments), { label: isStep(approval) ? 'Step' : 'Arguments', name: nameOf(approval), exact: true });

/** Shows where the run came from, and what it has done. @param {Approval} approval */
async function history(approval) {
  /** @type {Run | undefined} */
  const run = await optional(get(['runs', approval.run]));
  if (!run) return quiet('Its run is no longer kept.');
  return [
    facts([
      ['Started by', run.parent ? link('Run', run.parent) : refLink(run.owner)],
      ['Input', run.hides?.map((hide) => el('div', {}, link('Hide', hide)))],
      ['Started', time(run.metadata.creationTimestamp)],
    ]),
    run.agent ? timeline(approval.run, condense(await journal(approval.run))) : await stepList(run),
  ];
}

/** @param {Approval} approval @param {boolean} withRun */
export function pendingCard(approval, withRun) {
  const name = nameOf(approval);
  /** @param {string} verb @param {string} done */
  const decide = (verb, done) => async (/** @type {HTMLElement} */ button) => {
    const reason = button.closest('article')?.querySelector('input')?.value;
    await post(verb, { refs: [{ kind: 'Approval', name }], reason, by: 'devtools' });
    return `${done} ${approval.tool}`;
  };
  return el('article', { class: 'card asking', 'data-key': name, 'aria-label': name },
    el('header', {},
      el('h2', {}, asker(approval), isStep(approval) ? ' wants to run ' : ' wants to call ', code(approval.tool)),
      withRun && link('Run', approval.run, 'See the run'),
      el('span', { class: 'end quiet' }, 'Expires ', time(approval.expiresAt))),
    request(approval),
    withRun && el('details', {}, el('summary', {}, 'What led to it'), deferred(name, () => history(approval))),
    el('footer', {},
      el('input', { 'aria-label': 'Reason', placeholder: 'Reason (optional)' }),
      action('Approve', decide('approve', 'Approved'), { style: 'primary', needs: 'approve' }),
      action('Deny', decide('deny', 'Denied'), { needs: 'approve' })));
}

export async function approvals() {
  /** @type {List<Approval>} */
  const { items } = await list('approvals', { state: 'Pending' }, { limit: 0 });
  const advice = ['Calls to the tools that a Toolset lists under ', code('requireApproval'), ' appear here.'];
  return [
    heading('Approvals', {
      about: 'A run parks at a guarded tool until someone decides. The longest wait is first.',
      actions: el('a', { class: 'button', href: href(['approvals', 'decided']) }, 'Decided'),
    }),
    items.length
      ? items.toReversed().slice(0, mostPending).map((approval) => pendingCard(approval, true))
      : empty('Nothing waits for you', advice, 'leather explain toolset'),
    items.length > mostPending && el('p', { class: 'quiet' }, `${count(items.length - mostPending)} newer ones wait behind these. `,
      el('a', { href: href(['runs'], { phase: 'Parked' }) }, 'Open them from their runs'), '.'),
  ];
}

/** @param {Approval} approval */
const decidedRow = (approval) =>
  el('li', { class: 'step', 'data-key': nameOf(approval), 'data-linger': true },
    el('details', {},
      el('summary', {},
        el('strong', {}, approval.tool),
        phase(approval.state),
        el('span', { class: 'gist' }, preview(approval.reason || json(approval.arguments))),
        quiet(time(approval.decidedAt))),
      el('div', { class: 'body' },
        facts([
          ['Asked by', asker(approval)],
          ['Run', link('Run', approval.run)],
          ['Decided by', approval.decidedBy],
          ['Reason', approval.reason],
        ]),
        request(approval))));

/** The decided ones have a page of their own, so that no backlog buries them. @param {Route} route */
export async function decided({ params }) {
  const state = params.get('state');
  /** @type {List<Approval>} */
  const listed = await list('approvals', { state }, { ...page(), ...(!state && { fieldSelector: 'state!=Pending' }) });
  const none = params.size ? noMatch('approvals') : empty('Nothing is decided yet', 'What is approved or denied, or expires, appears here.');
  return [
    heading('Decided approvals', { back: ['Approvals', href(['approvals'])], about: 'The last to be asked for is first.' }),
    filters(choice('state', 'Decision', 'Any decision', ['Approved', 'Denied', 'Expired'])),
    listed.items.length ? el('section', { 'aria-label': 'Decided' }, el('ol', { class: 'timeline' }, listed.items.map(decidedRow))) : none,
    pager(listed),
  ];
}
