// How an agent's candidate has done on live work, beside the serving revision.
/** @import { CanarySide, Effort, Share, Stages } from '../lib/types.js' */
import { count, duration } from '../lib/format.js';
import { code, facts, link, quiet, section, verbatim } from '../lib/parts.js';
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

/** @param {Stages} stages */
export function stagesSection(stages) {
  const { shadow, canary } = stages;
  return section('Rollout',
    facts([
      ['Stage', stages.stage ?? 'None'],
      ['Agree in shadow', shadow && rate(shadow.agreed)],
      ['Not comparable', shadow?.notComparable],
      ['Items as a canary', canary && `${canary.candidate.runs} of ${canary.spec.runs}`],
    ]),
    shadow && sides('Shadow', stages, shadow),
    shadow?.differences && table('Answers that differ', shadow.differences, (d) => d.run, [
      ['Input', (d) => [link('Run', d.run, d.why), verbatim(d.input)]],
      ['Serving', (d) => verbatim(d.serving)],
      ['Candidate', (d) => verbatim(d.candidate)],
    ]),
    canary && sides('Canary', stages, canary, [
      ['Failed', (/** @type {CanarySide} */ side) => rate(side.failed)],
      ['Rated bad', (/** @type {CanarySide} */ side) => rate(side.ratedBad)],
    ]));
}
