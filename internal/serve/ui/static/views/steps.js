// The steps of a Curing's or a Lifecycle's run, each with what it was given and what came of it.
/** @import { StepSummary } from '../lib/types.js' */
import { el } from '../lib/dom.js';
import { duration, millis, plural, preview } from '../lib/format.js';
import { phase } from '../lib/health.js';
import { code, link } from '../lib/parts.js';
import { part } from './timeline.js';

/** @param {StepSummary} step */
const row = ({ name, action, state, duration: took, run, input, result, error, folded }) =>
  el('li', { class: error ? 'step failed' : 'step', 'data-key': folded ? `${name} ${state}` : name },
    el('details', { open: Boolean(error) },
      el('summary', {},
        el('strong', {}, name),
        code(action),
        phase(state),
        el('span', { class: 'gist' }, folded ? plural(folded, 'more element') : preview(error || result)),
        link('Run', run ?? '', 'Open its run'),
        el('span', { class: 'took' }, took && duration(millis(took)))),
      el('div', { class: 'body' }, part('Input', input), part('Result', result), part('Error', error))));

/** @param {StepSummary[]} steps */
export const stepList = (steps) => el('ol', { class: 'timeline' }, steps.map(row));
