// The newest verdict of each Eval.
/** @import { CaseResult, Eval, List } from '../lib/types.js' */
import { list } from '../lib/api.js';
import { el } from '../lib/dom.js';
import { count, plural } from '../lib/format.js';
import { health } from '../lib/health.js';
import { badge, code, empty, heading, link, nameOf, notice, quiet, time } from '../lib/parts.js';
import { table } from '../lib/table.js';

/** Failed cases come first. @param {string} name @param {CaseResult[]} cases */
export const casesTable = (name, cases) =>
  table(`Cases of ${name}`, cases.toSorted((a, b) => Number(a.passed) - Number(b.passed)), (c) => c.name, [
    ['Case', (c) => c.name],
    ['Result', (c) => (c.passed ? badge('good', 'Passed') : badge('bad', 'Failed'))],
    ['Answer', (c) => [c.answer, c.why && el('div', { class: 'why' }, c.why)], 'wide'],
    ['Tokens', (c) => count(c.tokens), 'number'],
  ]);

/** @param {Eval} one */
function card({ metadata: { name }, spec, status }) {
  const passes = status && status.passRate >= (spec.minPassRate ?? 1);
  const { tone, why } = health(status?.conditions);
  return el('article', { class: 'card', 'data-key': name, 'aria-label': name },
    el('header', {},
      el('h2', {}, link('Eval', name)),
      status?.total ? badge(passes ? 'good' : 'bad', `${status.passed} of ${status.total} passed`) : badge('idle', 'Not judged'),
      quiet(spec.gate ? 'Gates ' : 'Tries ', link('Agent', spec.agent), status?.revision && [' at ', code(status.revision)]),
      el('span', { class: 'end quiet' }, time(status?.judgedAt))),
    why && notice(tone, why),
    status?.cases?.length
      ? el('details', { open: !passes }, el('summary', {}, plural(status.cases.length, 'case')), casesTable(name, status.cases))
      : !spec.gate && el('p', { class: 'quiet' }, 'A server runs only gates. Run this one with ', code('leather test -f DIR'), '.'));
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
