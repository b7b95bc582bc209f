// Stepping through a finished run, by hand or at the pace at which it was recorded.
/** @import { Step } from '../lib/types.js' */
import { el } from '../lib/dom.js';
import { current, redraw, setParams } from '../lib/route.js';

const speeds = [0.5, 1, 2, 4, 16];
/** At 1×, a step shows for long enough to be seen, and a wait for a person or a retry is cut short. */
const beat = { least: 600, most: 10000 };

let timer = 0;

function pause() {
  clearTimeout(timer);
  timer = 0;
}
addEventListener('hashchange', pause);

/** Returns the step that the address names, from 1, or undefined for the whole run. @param {Step[]} steps */
export function position(steps) {
  const at = Math.trunc(Number(current().params.get('step')));
  return at > 0 ? Math.min(at, steps.length) : undefined;
}

const speed = () => speeds.find((s) => String(s) === current().params.get('speed')) ?? 1;

/** @param {Step[]} steps @param {number} at */
function play(steps, at) {
  pause();
  if (at < steps.length) {
    const wait = Date.parse(steps[at].at) - Date.parse(steps[at - 1].at);
    timer = setTimeout(() => play(steps, at + 1), Math.min(beat.most, Math.max(beat.least, wait)) / speed());
  }
  setParams({ step: at });
}

/** @param {Event} event */
const valueOf = (event) => /** @type {HTMLInputElement} */ (event.target).value;

/** @param {Step[]} steps */
export function stepper(steps) {
  const at = position(steps);
  const go = (/** @type {number | null} */ step) => {
    pause();
    setParams({ step: step === null ? null : Math.max(1, Math.min(step, steps.length)) });
  };
  // The position is read at the click, as a quick hand is ahead of the drawing.
  const by = (/** @type {number} */ delta) => () => go((position(steps) ?? (delta > 0 ? 0 : steps.length)) + delta);
  const toggle = () => {
    if (timer) pause();
    else play(steps, at && at < steps.length ? at : 1);
    redraw();
  };
  return el('div', { class: 'player', role: 'group', 'aria-label': 'Step through' },
    el('button', { class: 'button primary', onclick: toggle }, timer ? 'Pause' : 'Play'),
    el('button', { class: 'button', onclick: by(-1) }, 'Previous'),
    el('button', { class: 'button', onclick: by(1) }, 'Next'),
    el('input', { type: 'range', 'aria-label': 'Step', min: 1, max: steps.length, value: at ?? steps.length, oninput: (event) => go(Number(valueOf(event))) }),
    el('output', {}, at ? `Step ${at} of ${steps.length}` : `${steps.length} steps`),
    el('select', { 'aria-label': 'Speed', oninput: (event) => setParams({ speed: valueOf(event) }) },
      speeds.map((s) => el('option', { value: s, selected: s === speed() }, `${s}×`))),
    el('button', { class: 'button', 'aria-disabled': !at && 'true', onclick: () => go(null) }, 'Show all'));
}
