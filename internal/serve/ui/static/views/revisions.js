// An agent's revisions, what changed between two of them, and the buttons that choose which serves.
/** @import { Revision, Rollout } from '../lib/types.js' */
/** @import { Ratings } from './ratings.js' */
import { get, optional, post } from '../lib/api.js';
import { action, choice, filters } from '../lib/controls.js';
import { el } from '../lib/dom.js';
import { badge, code, link, quiet, section, time } from '../lib/parts.js';
import { href } from '../lib/route.js';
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

/** Its words are those of leather rollout history. @param {Rollout} rollout @param {Revision} r */
function state({ serving, declared, progress }, r) {
  if (r.revision === serving) return badge('good', 'Serving');
  if (r.revision === declared) return badge('warn', progress.reason === 'Undone' ? 'Undone' : 'Candidate');
  return quiet(r.served ? 'Superseded' : 'Never served');
}

/** Each request names its revision, as another may be declared while the user reads. @param {Rollout} rollout @param {Revision} r */
function serveButton({ agent, serving, declared }, { number, revision, served }) {
  /** @param {string} verb @param {object} which */
  const change = (verb, which) => async () => {
    await post(`rollout/${verb}`, { refs: [{ kind: 'Agent', name: agent }], by: 'devtools', ...which });
    return `Revision ${number} serves`;
  };
  if (revision === serving || !number) return null;
  if (revision === declared) {
    return action('Promote', change('promote', { revision }),
      { question: `Let revision ${number} of ${agent} serve now, whatever its Evals and stages say?` });
  }
  return served && action('Roll back', change('undo', { toRevision: revision }),
    { question: `Let revision ${number} of ${agent} serve again, until the agent next changes?` });
}

/** @param {string} agent @param {Ratings} ratings @param {Revision} r */
function rated(agent, ratings, r) {
  const counts = ratings.revisions.find(({ revision }) => revision === r.revision);
  return counts && el('a', { href: href(['ratings'], { agent }) }, `${counts.good} good, ${counts.bad} bad`);
}

/** @param {string} agent @param {URLSearchParams} params */
export async function revisions(agent, params) {
  /** @type {[Rollout, Ratings]} */
  const [rollout, ratings] = await Promise.all([get(['agents', agent, 'revisions']), get(['ratings'], { agent, limit: 1 })]);
  const all = (rollout.revisions ?? []).toReversed();
  if (all.length === 0) return null;
  return [rollout.stages && stagesSection(rollout.stages), section('Revisions',
    table('Revisions', all, (r) => String(r.number), [
      ['Revision', (r) => [`${r.number || '–'} `, quiet(code(r.revision))]],
      ['State', (r) => [state(rollout, r), r.promotedBy && quiet(` promoted by ${r.promotedBy}`)]],
      ['Evals', (r) => r.verdicts?.map((v) => link('Eval', v.eval, verdict(v))), 'wide'],
      ['Ratings', (r) => rated(agent, ratings, r)],
      ['Commit', (r) => code(r.commit?.slice(0, 12))],
      ['Created', (r) => time(r.created)],
      ['Action', (r) => serveButton(rollout, r)],
    ]),
    all.length > 1 && (await comparison(agent, all, params)))];
}
