// A run's steps, each with a bar for when it happened and how long it took.
/** @import { Content } from '../lib/dom.js' */
/** @import { Step } from '../lib/types.js' */
import { el } from '../lib/dom.js';
import { count, duration, json, millis, plural, preview, tokens } from '../lib/format.js';
import { code, verbatim } from '../lib/parts.js';

/** @typedef {{start: number, end: number}} Span */

/** @type {Record<string, string>} */
const titles = {
  hook: 'Hook', system: 'System', instructions: 'Instructions', cache: 'Cached answer', clear: 'Cleared', prompt: 'Prompt', tools: 'Tools',
  reply: 'Reply', summary: 'Summary', overflow: 'Overflow', approval: 'Approval', start: 'Tool call', unsent: 'Not sent', result: 'Tool call', failure: 'Failure',
};

/** Puts the outcome of each call in the place of its start. @param {Step[]} steps */
export function condense(steps) {
  /** @type {Step[]} */
  const shown = [];
  for (const step of steps) {
    const start = ['result', 'unsent'].includes(step.kind) ? shown.findLastIndex((s) => s.kind === 'start' && s.callId === step.callId) : -1;
    shown[start < 0 ? shown.length : start] = step;
  }
  return shown;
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

/** @param {Step} step @returns {Content} */
function gist({ kind, name, text, error, tools, reply, approved, replayed }) {
  if (kind === 'tools') return tools?.map((tool) => tool.name).join(', ') ?? 'none';
  if (kind === 'approval') return [code(name), approved ? ' approved' : ' denied'];
  if (name) return [code(name), ' ', kind === 'start' ? 'has no result yet' : preview(error || text), replayed && ' (repeats an earlier call)'];
  const calls = reply?.message.toolCalls?.map((call) => call.name).join(', ');
  return preview(error || text || reply?.message.content || (calls && `Calls ${calls}`));
}

/** @param {string} label @param {string} [text] */
const part = (label, text) => text && el('div', { 'data-key': label }, label && el('h3', {}, label), verbatim(text));

/** @param {Step} step @param {string} given */
function body({ kind, text, error, tools, reply, estimated }, given) {
  return [
    part('Arguments', given),
    part('Reasoning', reply?.message.reasoning),
    part({ result: 'Result', approval: 'Reason' }[kind] ?? '', text ?? reply?.message.content),
    reply?.message.toolCalls?.map((call) => part(`Calls ${call.name}`, call.malformed ?? json(call.arguments))),
    part('Error', error),
    tools && el('ul', {}, tools.map((tool) => el('li', {}, code(tool.name), ' ', tool.description))),
    reply && el('p', { class: 'quiet' },
      `${count(reply.usage.promptTokens)} tokens sent, ${count(reply.usage.completionTokens)} received`,
      estimated && ' (estimated)', reply.finish === 'length' && '. Cut off by the token limit'),
  ];
}

/** A step is written when it ends. @param {Step} step @param {Span} span */
function bar(step, { start, end }) {
  const took = millis(step.duration);
  const share = (/** @type {number} */ ms) => `${Math.max(0, Math.min(100, (100 * ms) / Math.max(1, end - start))).toFixed(1)}%`;
  const offset = Date.parse(step.at) - took - start;
  return el('span', { class: 'track', title: `${duration(offset)} in` }, el('span', { style: `left:${share(offset)};width:${share(took)}` }));
}

/**
 * With at, the steps after that one are left out, and it is open. nested gives what goes under a step.
 * @param {Step[]} steps @param {Span} [span] @param {{at?: number, nested?: (i: number) => Content}} [options]
 */
export function timeline(steps, span, { at, nested } = {}) {
  const answer = steps.findLastIndex((step) => ['reply', 'cache', 'failure'].includes(step.kind) && !step.reply?.message.toolCalls);
  return el('ol', { class: 'timeline' }, steps.slice(0, at).map((step, i) => {
    const current = i + 1 === at;
    return el('li', { class: `step is-${step.kind}${step.error ? ' failed' : ''}`, 'data-key': current ? `at ${i}` : i, 'aria-current': current && 'step' },
      el('details', { open: at ? current : i === answer },
        el('summary', {},
          el('strong', {}, titles[step.kind] ?? step.kind),
          el('span', { class: 'gist' }, gist(step)),
          el('span', { class: 'spent' }, step.reply && plural(tokens(step.reply.usage), 'token')),
          el('span', { class: 'took' }, step.duration && duration(millis(step.duration))),
          span && bar(step, span)),
        el('div', { class: 'body' }, body(step, argumentsOf(steps, i)))),
      nested?.(i));
  }));
}
