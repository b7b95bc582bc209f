// An agent's revisions, and what changed between two of them.
/** @import { Revision, Rollout } from '../lib/types.js' */
import { get, optional } from '../lib/api.js';
import { choice, filters } from '../lib/controls.js';
import { el } from '../lib/dom.js';
import { badge, code, link, quiet, section, time } from '../lib/parts.js';
import { table } from '../lib/table.js';
import { stagesSection } from './stages.js';

/** @param {string} line of a unified diff */
function diffLine(line) {
  if (line.startsWith('@@')) return el('span', { class: 'skipped' }, line);
  if (line.startsWith('+')) return el('ins', {}, line);
  return el(line.startsWith('-') ? 'del' : 'span', {}, line);
}

/** @param {string} agent @param {Revision} from @param {Revision} to */
async function difference(agent, from, to) {
  /** @type {{diff: string} | undefined} */
  const reply = await optional(get(['agents', agent, 'diff'], { from: from.revision, to: to.revision }));
  if (!reply?.diff) return quiet(reply ? 'These revisions are the same.' : 'One of these revisions is no longer kept.');
  return el('div', { class: 'diff', role: 'group', 'aria-label': `Changes from revision ${from.number} to ${to.number}` },
    reply.diff.replace(/^--- .*\n\+\+\+ .*\n/, '').trimEnd().split('\n').map(diffLine));
}

/** @param {string} agent @param {Revision[]} all @param {URLSearchParams} params */
async function comparison(agent, all, params) {
  const numbered = (/** @type {string} */ name) => all.find((r) => String(r.number) === params.get(name));
  const gone = ['from', 'to'].find((name) => params.get(name) && !numbered(name));
  const to = numbered('to') ?? all[0];
  const from = numbered('from') ?? all[all.indexOf(to) + 1] ?? to;
  /** @type {(prefix: string) => [string, string][]} */
  const options = (prefix) => all.map((r) => [String(r.number), `${prefix} revision ${r.number}`]);
  return [
    filters(choice('from', 'Compare from', 'From the one before', options('From')), choice('to', 'Compare to', 'To the newest', options('To'))),
    gone ? quiet(`Revision ${params.get(gone)} is not kept.`) : await difference(agent, from, to),
  ];
}

/** @param {NonNullable<Revision['verdicts']>[number]} v */
function verdict(v) {
  const text = `${v.eval} ${v.passed}/${v.total}`;
  return v.stale ? quiet(`${text} (stale) `) : badge(v.pass ? 'good' : 'bad', text);
}

/** @param {string} agent @param {URLSearchParams} params */
export async function revisions(agent, params) {
  /** @type {Rollout} */
  const rollout = await get(['agents', agent, 'revisions']);
  const all = (rollout.revisions ?? []).toReversed();
  if (all.length === 0) return null;
  /** @param {Revision} r */
  function state(r) {
    if (r.revision === rollout.serving) return badge('good', 'Serving');
    return r.revision === rollout.declared ? badge('warn', 'Held back') : quiet(r.served ? 'Served before' : 'Never served');
  }
  return [rollout.stages && stagesSection(rollout.stages), section('Revisions',
    table('Revisions', all, (r) => String(r.number), [
      ['Revision', (r) => [`${r.number || '–'} `, quiet(code(r.revision))]],
      ['State', (r) => [state(r), r.promotedBy && quiet(` promoted by ${r.promotedBy}`)]],
      ['Evals', (r) => r.verdicts?.map((v) => link('Eval', v.eval, verdict(v))), 'wide'],
      ['Commit', (r) => code(r.commit?.slice(0, 12))],
      ['Created', (r) => time(r.created)],
    ]),
    all.length > 1 && (await comparison(agent, all, params)))];
}
