// One run: its figures, its answer, its steps or its timeline with its subagents' inside, and its lineage.
/** @import { Route } from '../lib/route.js' */
/** @import { Scale } from './timeline.js' */
/** @import { Approval, List, Run, Step } from '../lib/types.js' */
import { get, journal, list, optional, post } from '../lib/api.js';
import { action } from '../lib/controls.js';
import { el } from '../lib/dom.js';
import { count, duration, elapsed, plural, preview, tokens } from '../lib/format.js';
import { phase } from '../lib/health.js';
import { agentLink, code, facts, heading, link, nameOf, notice, quiet, refLink, section, time } from '../lib/parts.js';
import { href } from '../lib/route.js';
import { answerOf } from './answer.js';
import { pendingCard } from './approvals.js';
import { lineage } from './lineage.js';
import { ratings } from './ratings.js';
import { position, stepper } from './stepper.js';
import { stepList } from './steps.js';
import { argumentsOf, condense, outcomeOf, scaleOf, timeline } from './timeline.js';

/** @typedef {{run: Run, steps: Step[], children: Family[]}} Family */

/** Runs that have ended, which need not be read again while this page is open. @type {Map<string, Family>} */
const ended = new Map();
addEventListener('hashchange', () => ended.clear());

/** @param {Run} run @returns {Promise<Family>} */
async function familyOf(run) {
  const name = nameOf(run);
  const known = ended.get(name);
  if (known && known.run.finishedAt === run.finishedAt) return known;
  /** @type {[Step[] | undefined, List<Run>]} */
  const [steps = [], { items }] = await Promise.all([optional(journal(name)), list('runs', { parent: name }, { limit: 0 })]);
  const family = { run, steps: condense(steps, Boolean(run.finishedAt)), children: await Promise.all(items.toReversed().map(familyOf)) };
  // A cancelled run may still record the step that it was at.
  if ([run, ...items].every((one) => one.finishedAt && one.phase !== 'Cancelled')) ended.set(name, family);
  return family;
}

/** @param {Family} family @returns {Step[]} */
const allSteps = ({ steps, children }) => [...steps, ...children.flatMap(allSteps)];

/** Returns the step under which a child is shown: the call that started it, or else made it. @param {Step[]} steps @param {Run} child */
function anchor(steps, child) {
  const id = JSON.stringify(child.subagent?.id ?? nameOf(child));
  const started = steps.findIndex((step, i) => step.name === 'run_subagent' && argumentsOf(steps, i).includes(id));
  const made = steps.findIndex((step) => step.name === 'create_subagent' && step.text?.includes(id));
  return [started, made, steps.length - 1].find((i) => i >= 0);
}

/** @param {Family} family @param {Scale} scale @param {{at?: number, closed?: boolean}} [options] @returns {HTMLElement} */
function nestedTimeline({ run: own, steps, children }, scale, options) {
  const under = Map.groupBy(children, (child) => anchor(steps, child.run));
  const nested = (/** @type {number} */ i) => under.get(i)?.map((child) =>
    el('details', { class: 'subagent', 'data-key': nameOf(child.run), open: children.length <= 3 },
      el('summary', {},
        el('strong', {}, `Subagent ${child.run.subagent?.name || child.run.agent}`),
        phase(child.run.phase),
        el('span', { class: 'gist' }, preview(child.run.subagent?.question)),
        quiet(plural(tokens(child.run.usage), 'token'))),
      nestedTimeline(child, scale),
      el('p', {}, link('Run', nameOf(child.run), 'Open this run'))));
  return timeline(nameOf(own), steps, { ...options, scale, nested });
}

/** @param {Run} found */
const figures = (found) =>
  facts([
    ['Agent', agentLink(found.agent)],
    ['Started by', found.parent ? link('Run', found.parent, found.step ? `step ${found.step}` : 'its parent run') : refLink(found.owner)],
    ['Model', link('Model', found.model)],
    ['Node', found.node],
    ['Revision', code(found.revision)],
    ['Commit', code(found.commit?.slice(0, 12))],
    ['Started', time(found.metadata.creationTimestamp)],
    ['Took', found.finishedAt && duration(elapsed(found))],
    ['Tokens', `${count(found.usage.promptTokens)} in, ${count(found.usage.completionTokens)} out`],
    ['Cost', found.cost?.toFixed(4)],
    ['Attempts', found.attempts > 1 && found.attempts],
  ]);

/** @param {string} name */
const cancel = (name) =>
  action('Cancel run', async () => {
    await post('cancel', { refs: [{ kind: 'Run', name }], by: 'devtools' });
    return 'Cancelled';
  }, { question: `Cancel ${name}? It cannot be resumed, and its item leaves the queue.` });

/** @param {Run} found */
const progressOfSteps = async (found) => ({ answer: await answerOf(found), steps: section('Steps', await stepList(found)) });

/** @param {Run} found */
async function progressOfAgent(found) {
  const family = await familyOf(found);
  const { steps } = family;
  const last = found.phase === 'Succeeded' ? steps[outcomeOf(steps)] : undefined;
  const answer = await answerOf(found, last?.text ?? last?.reply?.message.content);
  return {
    answer,
    steps: section('Timeline',
      found.finishedAt && steps.length > 1 && stepper(steps),
      steps.length
        ? nestedTimeline(family, scaleOf(allSteps(family)), { at: found.finishedAt ? position(steps) : undefined, closed: Boolean(answer) })
        : quiet(found.finishedAt ? 'No steps are kept for this run.' : "Steps appear with the model's first reply.")),
  };
}

/** @param {Run} found */
export const progressOf = (found) => (found.agent ? progressOfAgent(found) : progressOfSteps(found));

/** @param {Route} route */
export async function run({ path: [, name] }) {
  /** @type {Run} */
  const found = await get(['runs', name]);
  /** @type {Promise<List<Approval>>} */
  const pending = list('approvals', { run: name, state: 'Pending' });
  const [progress, rated, relatives, { items: asking }] =
    await Promise.all([progressOf(found), found.finishedAt && ratings(name), lineage('runs', name), pending]);
  return [
    heading(name, { back: ['Runs', href(['runs'])], state: phase(found.phase), actions: !found.finishedAt && cancel(name) }),
    found.error && asking.length === 0 && notice(found.phase === 'Failed' ? 'bad' : 'warn', found.error),
    figures(found),
    asking.map((approval) => pendingCard(approval, false)),
    progress.answer,
    progress.steps,
    rated,
    relatives,
  ];
}
