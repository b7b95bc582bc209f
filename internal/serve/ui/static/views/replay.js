// A recording served by `leather replay`. With --live the server has the clock; for a file, this page has.
/** @import { ServerStatus, Step } from '../lib/types.js' */
import { parse, request } from '../lib/api.js';
import { action } from '../lib/controls.js';
import { el } from '../lib/dom.js';
import { count, duration, moment, plural, preview } from '../lib/format.js';
import { phase } from '../lib/health.js';
import { empty, heading, quiet } from '../lib/parts.js';
import { redraw } from '../lib/route.js';
import { timeline } from './timeline.js';

/** @typedef {{name: string, args?: unknown, content?: string, error?: string, duration_ms?: number}} RecordedCall */
/** @typedef {{prompt: string, response: string, prompt_tokens?: number, completion_tokens?: number, tool_calls?: RecordedCall[]}} RecordedTurn */
/**
 * @typedef {{agent_name: string, time: {start_ts: number, duration_ms: number}, status: string, tokens: {total: number}, error?: string,
 *   system_prompt?: string, last_response?: string, turns?: RecordedTurn[]}} Recorded
 */
/** @typedef {{at: number, speed: number, paused: boolean}} Clock In Unix seconds. */

const speeds = [0.5, 1, 2, 10, 60, 600, 3600];
const mostRuns = 100;

/** The page's own clock starts at the end, so that all of a file shows until it is played. */
const own = { at: Infinity, speed: 1, paused: true, read: 0 };

/** @param {number} end @returns {Clock} */
function tick(end) {
  const now = performance.now();
  own.at = Math.min(end, own.at + (own.paused ? 0 : ((now - own.read) / 1000) * own.speed));
  own.paused ||= own.at === end;
  own.read = now;
  return own;
}

/** A record keeps no time for each step, so all stand at its start. @param {Recorded} record @returns {Step[]} */
function stepsOf({ time, system_prompt: system, turns, last_response: last, error }) {
  const at = new Date(time.start_ts * 1000).toISOString();
  const steps = (turns ?? []).flatMap((turn) => [
    turn.prompt && { kind: 'prompt', text: turn.prompt },
    ...(turn.tool_calls ?? []).map((call) => ({
      kind: 'result', name: call.name, text: call.content, error: call.error, duration: call.duration_ms ? `${call.duration_ms}ms` : undefined, given: call.args,
    })),
    turn.response && { kind: 'reply', reply: {
      message: { content: turn.response }, finish: 'stop', usage: { promptTokens: turn.prompt_tokens ?? 0, completionTokens: turn.completion_tokens ?? 0 },
    } },
  ]);
  return [system && { kind: 'system', text: system }, ...steps, !steps.length && last && { kind: 'reply', text: last }, error && { kind: 'failure', error }]
    .flatMap((step) => (step ? [{ ...step, at }] : []));
}

/** @param {Recorded} record @param {number} number tells apart an agent's runs of the same second */
const card = (record, number) =>
  el('details', { class: 'recorded', 'data-key': `${record.agent_name} ${record.time.start_ts} ${number}`, 'data-linger': true },
    el('summary', {},
      el('strong', {}, record.agent_name),
      phase(record.status === 'success' ? 'Succeeded' : 'Failed'),
      el('span', { class: 'gist' }, preview(record.error || record.last_response || record.turns?.at(-1)?.response)),
      quiet(`${plural(record.tokens.total, 'token')} · ${duration(record.time.duration_ms)} · ${moment(record.time.start_ts * 1000)}`)),
    timeline(record.agent_name, stepsOf(record)));

/** @param {Clock} clock @param {(verb: 'pause' | 'resume' | 'speed', speed?: number) => Promise<string>} control @param {HTMLElement | false} slider */
const player = ({ at, speed, paused }, control, slider) =>
  el('div', { class: 'player', role: 'group', 'aria-label': 'Replay' },
    action(paused ? 'Resume' : 'Pause', () => control(paused ? 'resume' : 'pause'), { style: 'primary' }),
    el('select', { 'aria-label': 'Speed', oninput: (event) => control('speed', Number(/** @type {HTMLSelectElement} */ (event.target).value)).then(redraw, redraw) },
      [...new Set([...speeds, speed])].sort((a, b) => a - b).map((s) => el('option', { value: s, 'data-key': s, selected: s === speed }, `${count(s)}×`))),
    slider,
    el('span', { class: 'clock' }, at > 0 && moment(at * 1000)));

/** @param {ServerStatus} status */
function serverPlayer(status) {
  const clock = { at: status.replay_clock_at ?? 0, speed: status.replay_speed ?? 1, paused: Boolean(status.replay_paused) };
  return player(clock, (verb, speed) => request(`replay/control?action=${verb}${speed ? `&speed=${speed}` : ''}`, { method: 'POST' }).then(() => ''), false);
}

/** @param {Recorded[]} records */
function ownPlayer(records) {
  const times = records.map((record) => record.time.start_ts);
  const [min, max] = [Math.min(...times), Math.max(...times)];
  const seek = (/** @type {Event} */ event) => {
    own.at = Number(/** @type {HTMLInputElement} */ (event.target).value);
    redraw();
  };
  return player(tick(max), async (verb, speed = own.speed) => {
    tick(max);
    if (verb === 'resume' && own.at === max) own.at = min;
    Object.assign(own, { speed, paused: verb === 'speed' ? own.paused : verb === 'pause' });
    return '';
  }, el('input', { type: 'range', 'aria-label': 'Time', min, max, value: Math.floor(own.at), oninput: seek }));
}

/** @param {string} path */
const read = async (path) => parse(await (await request(path)).text());

export async function replay() {
  /** @type {[ServerStatus, Recorded[] | null]} */
  const [status, history] = await Promise.all([read('status'), read('history')]);
  const records = history ?? [];
  const controls = status.replay_live_mode ? serverPlayer(status) : records.length > 0 && ownPlayer(records);
  const past = status.replay_live_mode ? records : records.filter((record) => record.time.start_ts <= own.at);
  const seen = new Map();
  const cards = past.toReversed().map((record) => {
    const twin = `${record.agent_name} ${record.time.start_ts}`;
    return /** @type {const} */ ([record, seen.set(twin, (seen.get(twin) ?? 0) + 1).get(twin)]);
  }).slice(-mostRuns).reverse().map(([record, number]) => card(record, number));
  return [
    heading('Replay', { about: `A recording, in which nothing runs. ${plural(past.length, 'run')} so far, newest first.` }),
    controls,
    cards.length ? el('div', { class: 'recording' }, cards) : empty('No runs yet', 'Runs appear as the clock passes them. A server records them with:', 'leather serve --persist-runs'),
  ];
}
