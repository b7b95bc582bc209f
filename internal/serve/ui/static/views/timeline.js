// A run's steps, each with a bar for when it happened and how long it took.
/** @import { Bytes } from '../content/files.js' */
/** @import { Content } from '../lib/dom.js' */
/** @import { Step } from '../lib/types.js' */
import { longText } from '../content/text.js';
import { viewer } from '../content/viewer.js';
import { el } from '../lib/dom.js';
import { count, duration, json, millis, moment, plural, preview, tokens } from '../lib/format.js';
import { code, notice } from '../lib/parts.js';

/** @typedef {{starts: Map<Step, number>, length: number}} Scale Where each step's bar starts, and how long the track is, in ms. */

/** @type {Record<string, string>} */
const titles = {
  hook: 'Hook', system: 'System', instructions: 'Instructions', cache: 'Cached answer', clear: 'Cleared', prompt: 'Prompt', tools: 'Tools',
  hookFailure: 'Hook failed', server: 'Server', note: 'Notes',
  reply: 'Reply', summary: 'Summary', overflow: 'Overflow', approval: 'Approval', start: 'Tool call', unsent: 'Not sent', result: 'Tool call', failure: 'Failure',
};

/** Puts the outcome of each call in the place of its start. In a run that has ended, none is still to come. @param {Step[]} steps */
export function condense(steps, ended = false) {
  /** @type {Step[]} */
  const shown = [];
  for (const step of steps) {
    const start = ['result', 'unsent'].includes(step.kind) ? shown.findLastIndex((s) => s.kind === 'start' && s.callId === step.callId) : -1;
    shown[start < 0 ? shown.length : start] = step;
  }
  return shown.map((step) => (ended && step.kind === 'start' ? { ...step, error: 'The run ended during this call.' } : step));
}

/** Returns the arguments of the call that a step is about. Small models reuse ids, so the nearest wins. @param {Step[]} steps @param {number} i */
export function argumentsOf(steps, i) {
  const { callId, given } = steps[i];
  if (given) return typeof given === 'string' ? given : json(given);
  for (let j = i - 1; callId && j >= 0; j--) {
    const call = steps[j].reply?.message.toolCalls?.find(({ id }) => id === callId);
    if (call) return call.malformed ?? json(call.arguments);
  }
  return '';
}

/** The lines around a page of a hide, which would fill the one line that there is for its content. */
const pageFrame = /^\[HIDE id=.*\]\n.*\n|^\[END page \d+\/\d+\]$/gm;

/** @param {Step} step @returns {Content} */
function gist({ kind, name, text, error, tools, reply, approved, replayed, server }) {
  if (server) return [server.window && `A window of ${count(server.window)} tokens. `, server.noTools && 'It takes no tools.'];
  if (kind === 'note') return `On ${name}: ${preview(reply?.message.content)}`;
  if (kind === 'tools') return tools?.map((tool) => tool.name).join(', ') ?? 'none';
  if (kind === 'prompt') return preview(text?.replace(pageFrame, ''));
  if (kind === 'approval') return [code(name), approved ? ' approved' : ' denied'];
  if (name) return [code(name), ' ', kind === 'start' && !error ? 'has no result yet' : preview(error || text), replayed && ' (repeats an earlier call)'];
  const calls = reply?.message.toolCalls?.map((call) => call.name).join(', ');
  return preview(error || text || reply?.message.content || (calls && `Calls ${calls}`));
}

/** What the text of a step is called, where its title does not say. @type {Record<string, string>} */
const textLabels = { result: 'Result', approval: 'Reason' };

/** @param {Step} step @param {string} given @param {string} stem The start of the name of a download. */
function body({ kind, text, images, error, tools, reply, estimated }, given, stem) {
  /** @param {string} label @param {string | Bytes | undefined} content */
  const part = (label, content, exact = false) => viewer(content, { label, name: `${stem}-${label.toLowerCase()}`, exact });
  return [
    part('Arguments', given, true),
    part('Reasoning', reply?.message.reasoning),
    part(textLabels[kind] ?? titles[kind] ?? kind, text ?? reply?.message.content),
    images?.map((image, i) => part(`Picture ${i + 1}`, image)),
    reply?.message.toolCalls?.map((call) => part(`Calls ${call.name}`, call.malformed ?? json(call.arguments), true)),
    error && notice('bad', longText(error)),
    tools && el('ul', {}, tools.map((tool) => el('li', {}, code(tool.name), ' ', tool.description))),
    reply && el('p', { class: 'quiet' },
      `${count(reply.usage.promptTokens)} tokens sent, ${count(reply.usage.completionTokens)} received`,
      estimated && ' (estimated)', reply.finish === 'length' && '. Cut off by the token limit'),
  ];
}

/**
 * Leaves out the time in which no step is at work, so that a wait for a person does not squeeze every bar into one point.
 * @param {Step[]} steps @returns {Scale}
 */
export function scaleOf(steps) {
  // A step is written when it ends.
  const began = (/** @type {Step} */ step) => Date.parse(step.at) - millis(step.duration);
  const starts = new Map();
  let [length, reached] = [0, 0];
  for (const step of steps.toSorted((a, b) => began(a) - began(b))) {
    const start = length - Math.max(0, reached - began(step));
    starts.set(step, start);
    length = Math.max(length, start + millis(step.duration));
    reached = Math.max(reached, Date.parse(step.at));
  }
  return { starts, length };
}

/** @param {Step} step @param {Scale} scale */
function bar(step, { starts, length }) {
  const share = (ms = 0) => `${((100 * ms) / Math.max(1, length)).toFixed(1)}%`;
  return el('span', { class: 'track', title: moment(step.at) }, el('span', { style: `left:${share(starts.get(step))};width:${share(millis(step.duration))}` }));
}

/** Returns the index of the step that has a run's last answer or failure, or -1. @param {Step[]} steps */
export const outcomeOf = (steps) =>
  steps.findLastIndex((step) => ['reply', 'cache', 'failure'].includes(step.kind) && !step.reply?.message.toolCalls);

/**
 * With at, the steps after that one are left out, and it is open. Otherwise the outcome is, unless closed is set.
 * nested gives what goes under a step.
 * @param {string} run @param {Step[]} steps @param {{scale?: Scale, at?: number, closed?: boolean, nested?: (i: number) => Content}} [options]
 */
export function timeline(run, steps, { scale, at, closed, nested } = {}) {
  const outcome = closed ? -1 : outcomeOf(steps);
  return el('ol', { class: 'timeline' }, steps.slice(0, at).map((step, i) => {
    const current = i + 1 === at;
    return el('li', { class: `step is-${step.kind}${step.error ? ' failed' : ''}`, 'data-key': current ? `at ${i}` : i, 'aria-current': current && 'step' },
      el('details', { open: at ? current : i === outcome },
        el('summary', {},
          el('strong', {}, titles[step.kind] ?? step.kind),
          el('span', { class: 'gist' }, gist(step)),
          el('span', { class: 'spent' }, step.reply && plural(tokens(step.reply.usage), 'token')),
          el('span', { class: 'took' }, step.duration && duration(millis(step.duration))),
          scale && bar(step, scale)),
        el('div', { class: 'body' }, body(step, argumentsOf(steps, i), `${run}-${i + 1}`))),
      nested?.(i));
  }));
}
