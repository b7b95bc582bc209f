// The steps of a Curing's or a Lifecycle's run, each with what it was given and what came of it.
/** @import { Content } from '../lib/dom.js' */
/** @import { Run, StepSummary } from '../lib/types.js' */
import { deferred } from '../content/deferred.js';
import { longText } from '../content/text.js';
import { viewer } from '../content/viewer.js';
import { get, optional } from '../lib/api.js';
import { el } from '../lib/dom.js';
import { duration, millis, plural, preview } from '../lib/format.js';
import { phase } from '../lib/health.js';
import { code, link, nameOf, notice } from '../lib/parts.js';

/** @typedef {{mediaType: string, text?: string, data?: string}} Passed */
/** @typedef {{input?: Passed, readsItem?: boolean, result?: Passed}} Detail */

/** What a step runs or sends is called, by its action. @type {Record<string, string>} */
const planLabels = { run: 'Command', http: 'Request', tool: 'Call' };

/** Why a step of some states has nothing to show. @type {Record<string, string>} */
const idle = { NotStarted: 'The run has not come to this step.', Skipped: 'This step was skipped.' };

/** @param {Content[]} content */
const remark = (...content) => el('p', { class: 'quiet' }, content);

/** @param {Run} run @param {StepSummary} step */
async function inputAndResult(run, step) {
  /** @type {Detail | undefined} */
  const detail = await optional(get(['runs', nameOf(run), 'steps', step.name]));
  // A step that is parked, or whose list was empty, has no entry in the journal.
  if (!detail) return viewer(step.result, { label: 'Result' });
  /** @param {string} label @param {Passed} [passed] */
  function part(label, passed) {
    if (!passed) return null;
    const { mediaType, text, data } = passed;
    const name = `${nameOf(run)}-${step.name}-${label.toLowerCase()}`;
    return viewer(data ? { mediaType, data } : text, { label, name, mediaType }) ?? remark(`Its ${label.toLowerCase()} is empty.`);
  }
  return [
    detail.readsItem && remark("Its input is the run's own. ", run.hides?.map((hide) => [link('Hide', hide), ' '])),
    part('Input', detail.input),
    part('Result', detail.result),
  ];
}

/** @param {Run} run @param {StepSummary} step */
function body(run, step) {
  const { name, action, state, input, error, folded } = step;
  if (folded) return remark('To see each of them, run ', code(`leather logs run/${nameOf(run)}`), '.');
  if (state in idle) return remark(error ?? idle[state]);
  return [
    action in planLabels && viewer(input, { label: planLabels[action], name: `${nameOf(run)}-${name}`, exact: true }),
    deferred(state, () => inputAndResult(run, step)),
    error && notice('bad', longText(error)),
  ];
}

/** @param {Run} run @param {StepSummary} step */
function row(run, step) {
  const { name, action, state, duration: took, result, error, folded } = step;
  return el('li', { class: error ? 'step failed' : 'step', 'data-key': folded ? `${name} ${state}` : name },
    el('details', { open: Boolean(error) },
      el('summary', {},
        el('strong', {}, name),
        code(action),
        phase(state),
        el('span', { class: 'gist' }, folded ? plural(folded, 'more element') : preview(error || result)),
        link('Run', step.run, 'Open its run'),
        el('span', { class: 'took' }, took && duration(millis(took)))),
      el('div', { class: 'body' }, body(run, step))));
}

/** @param {Run} run */
export async function stepList(run) {
  /** @type {StepSummary[]} */
  const steps = await get(['runs', nameOf(run), 'steps']);
  return el('ol', { class: 'timeline' }, steps.map((step) => row(run, step)));
}
