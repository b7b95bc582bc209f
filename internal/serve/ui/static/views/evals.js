// The newest verdict of each Eval.
/** @import { Case, CaseInput, CaseResult, Eval, List } from '../lib/types.js' */
import { fileOf } from '../content/files.js';
import { viewer } from '../content/viewer.js';
import { list } from '../lib/api.js';
import { el } from '../lib/dom.js';
import { json, plural, preview } from '../lib/format.js';
import { health } from '../lib/health.js';
import { badge, code, empty, heading, link, nameOf, notice, quiet, time } from '../lib/parts.js';

/** A verdict keeps this many bytes of an answer, less a character that they would split, and then an ellipsis. */
const keptBytes = 2000;

/** @param {string} answer */
const isCut = (answer) => answer.endsWith('…') && new Blob([answer]).size >= keptBytes;

/** @param {string} stem @param {Case} given @param {CaseResult} [result] */
function caseBody(stem, { input, inputs = [], history = [], message, vars, expect }, result) {
  /** @param {string} label @param {string | undefined} text */
  const part = (label, text) => viewer(text, { label, name: `${stem}-${label.toLowerCase()}` });
  /** @param {CaseInput} item */
  const file = ({ name, content, data }) =>
    viewer(data ? fileOf(data) : content, { label: name ? `Input ${name}` : 'Input', name: stem, file: name });
  return [
    result?.why && notice('bad', result.why),
    history.map(({ role, content }) => part(`Earlier, from the ${role}`, content)),
    part('Message', message),
    part('Input', input),
    inputs.map(file),
    part('Variables', json(vars)),
    part('Expected', json(expect)),
    part(isCut(result?.answer ?? '') ? 'Start of the answer' : 'Answer', result?.answer),
  ];
}

/** @param {string} evalName @param {Case} given @param {CaseResult | undefined} result @param {boolean} open */
const caseRow = (evalName, given, result, open) =>
  el('li', { class: result?.passed === false ? 'step failed' : 'step', 'data-key': given.name },
    el('details', { open },
      el('summary', {},
        el('strong', {}, given.name),
        result ? badge(result.passed ? 'good' : 'bad', result.passed ? 'Passed' : 'Failed') : badge('idle', 'Not judged'),
        el('span', { class: 'gist' }, preview(result?.why || result?.answer || given.input || given.message)),
        el('span', { class: 'spent' }, result && plural(result.tokens, 'token'))),
      el('div', { class: 'body' }, caseBody(`${evalName}-${given.name}`, given, result))));

/** Failed cases come first, and the first of them is open. @param {Eval} one */
export function caseList({ metadata, spec, status }) {
  const results = new Map(status?.cases?.map((result) => [result.name, result]));
  const failed = (/** @type {Case} */ given) => results.get(given.name)?.passed === false;
  const cases = (spec.cases ?? []).toSorted((a, b) => Number(failed(b)) - Number(failed(a)));
  return el('ol', { class: 'timeline', 'aria-label': `Cases of ${metadata.name}` },
    cases.map((given, i) => caseRow(metadata.name, given, results.get(given.name), i === 0 && failed(given))));
}

/** @param {Eval} one */
function card(one) {
  const { metadata: { name }, spec, status } = one;
  const passes = status && status.passRate >= (spec.minPassRate ?? 1);
  const { tone, why } = health(status?.conditions);
  return el('article', { class: 'card', 'data-key': name, 'aria-label': name },
    el('header', {},
      el('h2', {}, link('Eval', name)),
      status?.total ? badge(passes ? 'good' : 'bad', `${status.passed} of ${status.total} passed`) : badge('idle', 'Not judged'),
      quiet(spec.gate ? 'Gates ' : 'Tries ', link('Agent', spec.agent), link('Curing', spec.curing), status?.revision && [' at ', code(status.revision)]),
      el('span', { class: 'end quiet' }, time(status?.judgedAt))),
    why && notice(tone, why),
    !status?.total && !spec.gate && el('p', { class: 'quiet' }, 'A server runs only gates. Run this one with ', code('leather test -f DIR'), '.'),
    el('details', { open: Boolean(status?.total) && !passes }, el('summary', {}, plural(spec.cases?.length ?? 0, 'case')), caseList(one)));
}

export async function evals() {
  /** @type {List<Eval>} */
  const { items } = await list('evals');
  const failing = (/** @type {Eval} */ e) => Number(Boolean(e.status?.total) && e.status?.passed !== e.status?.total);
  return [
    heading('Evals', { about: 'How each agent did on its cases. A gate holds back a revision that fails.' }),
    items.length
      ? items.toSorted((a, b) => failing(b) - failing(a) || nameOf(a).localeCompare(nameOf(b))).map(card)
      : empty('No evals yet', 'Declare an Eval with gate: true, and each edit of its agent is tried before it serves.', 'leather explain eval'),
  ];
}
