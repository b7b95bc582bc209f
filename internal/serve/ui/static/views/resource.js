// One resource: its conditions, figures, spec, file and events, and what is particular to its kind.
/** @import { Content } from '../lib/dom.js' */
/** @import { Route } from '../lib/route.js' */
/** @import { Eval, Happening, List, Resource } from '../lib/types.js' */
import { longText } from '../content/text.js';
import { get, list, post, Refusal } from '../lib/api.js';
import { action } from '../lib/controls.js';
import { el } from '../lib/dom.js';
import { count, words } from '../lib/format.js';
import { readiness, toneOf } from '../lib/health.js';
import { outline } from '../lib/outline.js';
import { badge, code, facts, heading, link, notice, quiet, refLink, section, time } from '../lib/parts.js';
import { href } from '../lib/route.js';
import { may } from '../lib/scope.js';
import { table } from '../lib/table.js';
import { channelSections } from './channel.js';
import { dropped } from './dropped.js';
import { caseList } from './evals.js';
import { eventsTable } from './events.js';
import { itemsIn } from './items.js';
import { revisions } from './revisions.js';
import { remembered } from './state.js';
import { targetName } from './try.js';

/** Suspends, resumes or triggers. @param {'Suspend' | 'Resume' | 'Trigger'} verb @param {Resource} resource */
export const verbButton = (verb, { kind, metadata: { name } }, text = String(verb)) =>
  action(text, async () => {
    /** @type {{changes: {verb: string}[] | null, warnings?: string[]}} */
    const { changes, warnings = [] } = await post(verb.toLowerCase(), { refs: [{ kind, name }] });
    return (warnings.length ? warnings : (changes ?? []).map((change) => `${kind.toLowerCase()}/${name} ${change.verb}`)).join('. ');
  }, { label: `${text} ${name}` });

/** @param {Resource} resource */
const readyOf = ({ status }) => status?.conditions?.find(({ type }) => type === 'Ready');

/** Reports whether a trigger would start work now. A poll that has failed can be tried again. @param {Resource} resource */
export function canTrigger(resource) {
  const { kind, metadata, spec } = resource;
  const ready = readyOf(resource);
  if (metadata.suspended || spec.suspend || (ready?.status === 'False' && ready.reason !== 'PollFailed')) return false;
  return kind === 'Worker' || (kind === 'Lifecycle' && 'schedule' in spec);
}

/** What its file or its source has stopped is stopped already. A queue that nothing declares has nowhere to keep the mark. @param {Resource} resource */
const canSuspend = (resource) => resource.metadata.uid && !resource.spec.suspend && readyOf(resource)?.reason !== 'SourceInactive';

/** @param {Resource} resource */
function actions(resource) {
  const { kind, metadata: { name, suspended } } = resource;
  const to = (/** @type {string} */ text, /** @type {string} */ address) => el('a', { class: 'button', href: address }, text);
  return [
    ['Agent', 'Curing'].includes(kind) && may('ask') && to('Try it', href(['try'], { to: targetName({ kind, name }) })),
    kind === 'Channel' && to('Runs', href(['runs'], { owner: `${kind}/${name}` })),
    kind === 'Agent' && to('Runs', href(['runs'], { agent: name })),
    ['Curing', 'Lifecycle'].includes(kind) && [to('Runs', href(['runs'], { owner: `${kind}/${name}` })), to('Artifacts', href(['artifacts'], { curing: name }))],
    canTrigger(resource) && verbButton('Trigger', resource),
    suspended ? verbButton('Resume', resource) : canSuspend(resource) && verbButton('Suspend', resource),
  ];
}

/** @param {unknown} value @returns {Content} */
function figure(value) {
  if (typeof value === 'number') return count(value);
  if (typeof value === 'string') return /^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-][\d:]+)$/.test(value) ? time(value) : value;
  if (Array.isArray(value) && value.every((item) => typeof item === 'string')) return value.join(', ');
  return el('pre', {}, outline(value).join('\n'));
}

/** The fields of a status that are not among its figures, as most have a section of their own. */
const shownApart = ['conditions', 'observedGeneration', 'waitingFor', 'cases', 'dropped', 'refused'];

/** @param {Resource} resource */
function summary({ metadata, spec, status }) {
  const { file, line, owner, commit } = metadata.origin ?? {};
  const figures = Object.entries(status ?? {}).filter(([key]) => !shownApart.includes(key));
  return [
    facts([
      ['Waiting for', refLink(status?.waitingFor)],
      ['Agent', link('Agent', spec.agent)],
      ['Curing', link('Curing', spec.curing)],
      ['Queue', link('Queue', spec.queue)],
      ...figures.map(([key, value]) => /** @type {[string, Content]} */ ([words(key), key === 'pid' ? String(value) : figure(value)])),
      ['Labels', Object.entries(metadata.labels ?? {}).map((pair) => pair.join('=')).join(', ')],
      ['Generation', metadata.generation],
      ['Created', time(metadata.creationTimestamp)],
    ]),
    (file || owner) && el('p', { class: 'origin' }, 'Declared in ', code(file ? `${file}${line ? `:${line}` : ''}` : owner),
      commit && [' at commit ', code(commit.slice(0, 12))], file && owner && !file.startsWith(owner) && [', from ', code(owner)]),
  ];
}

/** What is particular to a kind. @param {Resource} found @param {URLSearchParams} params @returns {Promise<Content>} */
async function particulars(found, params) {
  const { kind, metadata: { name } } = found;
  switch (kind) {
    case 'Agent':
      return revisions(name, params);
    case 'Curing':
      return Promise.all([dropped(found), remembered({ kind, name }, params)]);
    case 'Lifecycle':
      return remembered({ kind, name }, params);
    case 'Eval':
      return section('Cases', caseList(/** @type {Eval} */ (found)));
    case 'Queue':
      return itemsIn(name);
    case 'Channel':
      return channelSections(found);
    default:
      return null;
  }
}

/** @param {Route} route */
export async function resource({ path: [, kinds, name], params }) {
  /** @type {Resource} */
  const found = await get([kinds, name]);
  if (!found.spec) throw new Refusal(404, `${name} is a record, and no resource`);
  /** @type {[List<Happening>, Content]} */
  const [events, own] = await Promise.all([
    list('events', { 'involvedObject.kind': found.kind, 'involvedObject.name': name }, { limit: 20 }),
    particulars(found, params),
  ]);
  return [
    heading(name, { back: [`${found.kind}s`, href(['resources'], { kind: found.kind })], state: readiness(found), about: found.spec.description, actions: actions(found) }),
    found.metadata.origin?.warnings?.map((warning) => notice('warn', warning)),
    summary(found),
    section('Conditions', table('Conditions', found.status?.conditions ?? [], (c) => c.type, [
      ['Type', (c) => c.type],
      ['Status', (c) => badge(toneOf(c), c.status)],
      ['Reason', (c) => c.reason],
      ['Message', (c) => c.message, 'wide'],
      ['Since', (c) => time(c.lastTransitionTime)],
    ])),
    own,
    section('Spec', el('pre', { class: 'spec' }, longText(outline(found.spec).join('\n')))),
    section('Events', events.items.length ? eventsTable(events.items, false) : quiet('Nothing has happened to it lately.')),
  ];
}
