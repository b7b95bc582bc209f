// How an agent's candidate has done on live work, beside the serving revision.
/** @import { CanarySide, Effort, Share, Stages } from '../lib/types.js' */
import { viewer } from '../content/viewer.js';
import { el } from '../lib/dom.js';
import { count, duration } from '../lib/format.js';
import { code, facts, link, notice, quiet, section } from '../lib/parts.js';
import { table } from '../lib/table.js';

/** @param {Share} r */
const rate = (r) => [`${r.count}/${r.of}`, r.of > 0 && quiet(` (${r.interval.map((x) => Math.round(100 * x)).join('–')}%)`)];

/**
 * @template {Effort} T
 * @param {string} label @param {Stages} stages @param {{serving: T, candidate: T}} stage
 * @param {[string, (side: T) => ReturnType<typeof rate>][]} more
 */
function sides(label, stages, stage, more = []) {
  const rows = [
    { name: 'Serving', revision: stages.serving, side: stage.serving },
    { name: 'Candidate', revision: stages.candidate, side: stage.candidate },
  ];
  return table(label, rows, (r) => r.name, [
    ['Revision', (r) => [`${r.name} `, quiet(code(r.revision))]],
    ['Runs', (r) => count(r.side.runs)],
    ['Tokens a run', (r) => r.side.runs > 0 && count(Math.round(r.side.tokens / r.side.runs))],
    ['Time a run', (r) => r.side.runs > 0 && duration((1000 * r.side.seconds) / r.side.runs)],
    ...more.map(([title, cell]) => /** @type {[string, (r: typeof rows[0]) => ReturnType<typeof rate>]} */ ([title, (r) => cell(r.side)])),
  ]);
}

/** @param {NonNullable<Stages['shadow']>} shadow */
function differences({ differences: kept = [], agreed }) {
  const more = agreed.of - agreed.count - kept.length;
  return [
    ...kept.map((d, i) => el('details', { class: 'card difference', 'data-key': d.run, open: i === 0 },
      el('summary', {}, d.why),
      viewer(d.input, { label: 'Input' }),
      el('div', { class: 'pair' }, viewer(d.serving, { label: 'Serving' }), viewer(d.candidate, { label: 'Candidate' })),
      el('p', {}, link('Run', d.run, "See the serving revision's run")))),
    more > 0 && quiet(`${count(more)} more differ, and are not kept.`),
  ];
}

/** @param {Stages} stages */
export function stagesSection(stages) {
  const { shadow, canary } = stages;
  return section('Rollout',
    facts([
      ['Stage', stages.stage ?? 'None'],
      ['Agree in shadow', shadow && rate(shadow.agreed)],
      ['Must agree', shadow && `${Number((100 * shadow.spec.minAgreement).toFixed(2))}% of ${shadow.spec.runs}`],
      ['Not comparable', shadow?.notComparable],
      ['Items as a canary', canary && `${canary.candidate.runs} of ${canary.spec.runs}, at ${canary.spec.percent}%`],
    ]),
    shadow && sides('Shadow', stages, shadow),
    shadow?.whyNotComparable && notice('warn', `The first that was not comparable: ${shadow.whyNotComparable}`),
    shadow && differences(shadow),
    canary && sides('Canary', stages, canary, [
      ['Failed', (/** @type {CanarySide} */ side) => rate(side.failed)],
      ['Rated bad', (/** @type {CanarySide} */ side) => rate(side.ratedBad)],
    ]),
    canary?.candidate.lastFailure && notice('bad', `The candidate's last failure: ${canary.candidate.lastFailure}`));
}
