// Numbers, times and durations as people read them.
/** @import { Run, Usage } from './types.js' */

const whole = new Intl.NumberFormat('en');
const short = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 });
const relative = new Intl.RelativeTimeFormat('en', { style: 'narrow' });
const absolute = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' });

/** @param {number} n */
export const count = (n) => whole.format(n);

/** @param {number} n */
export const compact = (n) => short.format(n);

/** @param {number} n @param {string} noun */
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? '' : 's'}`;

/** @param {number} n */
export function bytes(n) {
  if (n < 1024) return `${n} B`;
  return n < 1 << 20 ? `${(n / 1024).toFixed(1)} KiB` : `${(n / (1 << 20)).toFixed(1)} MiB`;
}

/** @param {string | number} at */
export const moment = (at) => absolute.format(new Date(at));

/** @param {string} at */
export function ago(at) {
  const seconds = (Date.parse(at) - Date.now()) / 1000;
  for (const [unit, size] of /** @type {const} */ ([['day', 86400], ['hour', 3600], ['minute', 60]])) {
    if (Math.abs(seconds) >= size) return relative.format(Math.trunc(seconds / size), unit);
  }
  return seconds > 2 ? 'in under 1m' : 'just now';
}

/** @param {number} ms */
export function duration(ms) {
  if (ms < 999.5) return `${Math.max(0, Math.round(ms))} ms`;
  const s = Math.round(ms / 1000);
  if (s < 60) return `${(ms / 1000).toFixed(1)} s`;
  return s < 3600 ? `${Math.floor(s / 60)}m ${s % 60}s` : `${Math.floor(s / 3600)}h ${Math.floor(s / 60) % 60}m`;
}

/** @type {Record<string, number>} */
const units = { h: 3600e3, m: 60e3, s: 1e3, ms: 1, µs: 1e-3, ns: 1e-6 };

/** Returns the milliseconds in a Go duration, such as 1m30.5s. */
export const millis = (text = '') => [...text.matchAll(/([\d.]+)(ms|µs|ns|h|m|s)/g)].reduce((sum, [, n, unit]) => sum + Number(n) * units[unit], 0);

/** @param {Usage} [usage] */
export const tokens = (usage) => (usage ? usage.promptTokens + usage.completionTokens : 0);

/** @param {Run} run */
export const elapsed = (run) => (run.finishedAt ? Date.parse(run.finishedAt) : Date.now()) - Date.parse(run.metadata.creationTimestamp);

/** Returns the start of a text, on one line. */
export function preview(text = '', most = 140) {
  const line = text.slice(0, most * 4).replace(/\s+/g, ' ').trim();
  return line.length > most ? `${line.slice(0, most).toWellFormed()}…` : line;
}

/** Indents JSON, and spells out the characters that would hide or reorder some of it. @param {unknown} value */
export const json = (value) => visible(JSON.stringify(value, null, 2) ?? '');

/** Spells out the characters that show nothing, or that reorder others. @param {string} text */
const visible = (text) =>
  text.replace(/[\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff]/g, (c) => `\\u${c.charCodeAt(0).toString(16)}`);

/** Turns a key such as lastPoll into "Last poll". @param {string} key */
export const words = (key) => key[0].toUpperCase() + key.slice(1).replace(/(?<=[a-z])(?=[A-Z])/g, ' ').toLowerCase();
