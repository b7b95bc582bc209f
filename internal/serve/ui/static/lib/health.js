// How a run, an approval or a resource is doing, as a badge.
/** @import { Tone } from './parts.js' */
/** @import { Condition, Resource } from './types.js' */
import { el } from './dom.js';
import { badge } from './parts.js';

/** @typedef {{tone: Tone, word: string, why: string}} Health */

/** @type {Record<string, Tone>} */
const tones = {
  Succeeded: 'good', Approved: 'good', Failed: 'bad', Denied: 'bad', Running: 'busy', Waiting: 'warn', Parked: 'warn', Pending: 'warn', Warning: 'warn',
  Held: 'warn', Dead: 'bad',
};

/** A run's phase, an approval's state or an event's type. @param {string} word */
export const phase = (word) => badge(tones[word] ?? 'idle', word);

/** @param {Condition} condition @returns {Tone} */
export function toneOf({ type, status, reason }) {
  if (reason === 'Suspended' || status === 'Unknown') return 'idle';
  if ((status === 'True') !== (type === 'Degraded')) return 'good';
  return type === 'Ready' ? 'bad' : 'warn';
}

/** Sums up conditions by the worst of them. @param {Condition[]} [conditions] @returns {Health} */
export function health(conditions = []) {
  const ready = conditions.find((c) => c.type === 'Ready');
  const worst = ready && [ready, ...conditions].find((c) => toneOf(c) !== 'good');
  if (worst) return { tone: toneOf(worst), word: worst.reason, why: worst.message };
  return ready ? { tone: 'good', word: 'Ready', why: '' } : { tone: 'idle', word: 'Pending', why: '' };
}

/** @param {Resource} resource */
export function readiness(resource) {
  const { tone, word } = health(resource.status?.conditions);
  return badge(tone, word);
}

/** A badge, and under it the reason for any trouble. @param {Health} state */
export const explained = ({ tone, word, why }) => [badge(tone, word), why && el('div', { class: 'why' }, why)];

/** @param {Resource} resource */
export const readinessAndWhy = (resource) => explained(health(resource.status?.conditions));
