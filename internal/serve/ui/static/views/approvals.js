// Tool calls that wait for a person, and those that have been decided.
/** @import { Approval, List } from '../lib/types.js' */
import { list, post } from '../lib/api.js';
import { action } from '../lib/controls.js';
import { el } from '../lib/dom.js';
import { json, preview, visible } from '../lib/format.js';
import { phase } from '../lib/health.js';
import { agentLink, code, empty, heading, link, nameOf, quiet, section, time, verbatim } from '../lib/parts.js';
import { page, pager, table } from '../lib/table.js';
import { part } from './timeline.js';

/** @param {Approval} approval */
const isStep = ({ tool }) => tool.startsWith('step ');

/** A step is asked for by its Curing or Lifecycle, which is no agent. @param {Approval} approval */
const asker = (approval) => (isStep(approval) ? approval.agent : agentLink(approval.agent));

/** Shows each part of a step by itself, so that a script or a body keeps its line breaks. @param {Approval} approval */
const request = (approval) =>
  isStep(approval)
    ? Object.entries(approval.arguments ?? {}).map(([name, value]) => part(name, typeof value === 'string' ? visible(value) : json(value)))
    : verbatim(json(approval.arguments));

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
    el('footer', {},
      el('input', { 'aria-label': 'Reason', placeholder: 'Reason (optional)' }),
      action('Approve', decide('approve', 'Approved'), { style: 'primary', needs: 'approve' }),
      action('Deny', decide('deny', 'Denied'), { needs: 'approve' })));
}

export async function approvals() {
  /** @type {List<Approval>[]} */
  const [pending, recent] = await Promise.all([list('approvals', { state: 'Pending' }, { limit: 0 }), list('approvals', {}, page())]);
  const decided = recent.items.filter((a) => a.state !== 'Pending');
  return [
    heading('Approvals', { about: 'A run parks at a guarded tool until someone decides. The longest wait is first.' }),
    pending.items.length
      ? pending.items.toReversed().slice(0, 100).map((a) => pendingCard(a, true))
      : empty('Nothing waits for you', ['Calls to the tools that a Toolset lists under ', code('requireApproval'), ' appear here.'], 'leather explain toolset'),
    decided.length > 0 && section('Decided', table('Decided', decided, nameOf, [
      ['Tool', (a) => link('Run', a.run, a.tool)],
      ['State', (a) => phase(a.state)],
      ['Agent', asker],
      ['Arguments', (a) => [code(preview(json(a.arguments))), a.reason && el('div', { class: 'why' }, a.reason)], 'wide'],
      ['By', (a) => a.decidedBy && quiet(a.decidedBy)],
      ['When', (a) => time(a.decidedAt)],
    ], true)),
    pager(recent),
  ];
}
