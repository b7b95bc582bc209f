// Which view an address shows, and which changes on the server concern it.
/** @import { Content } from '../lib/dom.js' */
/** @import { Route } from '../lib/route.js' */
/** @import { Need } from '../lib/scope.js' */
import { empty, heading } from '../lib/parts.js';
import { caller, may } from '../lib/scope.js';
import { approvals, decided } from './approvals.js';
import { artifact, artifacts } from './artifacts.js';
import { conversation } from './channel.js';
import { charts } from './charts.js';
import { evals } from './evals.js';
import { events } from './events.js';
import { flow } from './flow.js';
import { hide, hides } from './hides.js';
import { deadLetters } from './items.js';
import { queues } from './queues.js';
import { allRatings } from './ratings.js';
import { resource } from './resource.js';
import { resources } from './resources.js';
import { run } from './run.js';
import { runs } from './runs.js';
import { searchResults } from './search.js';
import { tryIt } from './try.js';
import { workers } from './workers.js';

/**
 * A view reads what it needs and returns all of its content. rest is the least time between two live updates, in ms.
 * needs is the scope that it takes, which is read unless set.
 * @typedef {{draw: (route: Route) => Promise<Content>, topics: string[], rest?: number, needs?: Need}} View
 */

const counters = ['resources', 'queues', 'records'];

/** The key is the path, with * for a name. @type {Map<string, View>} */
const views = new Map(Object.entries({
  '': { draw: flow, topics: counters },
  resources: { draw: resources, topics: counters },
  'resources/*/*': { draw: resource, topics: [...counters, 'events'] },
  events: { draw: events, topics: ['events'] },
  search: { draw: searchResults, topics: ['records'], rest: 2000 },
  runs: { draw: runs, topics: ['records', 'resources'] },
  'runs/*': { draw: run, topics: ['records', 'approvals'] },
  artifacts: { draw: artifacts, topics: ['records'] },
  'artifacts/*': { draw: artifact, topics: ['records'] },
  hides: { draw: hides, topics: ['records'] },
  'hides/*': { draw: hide, topics: ['records'] },
  queues: { draw: queues, topics: counters },
  deadletters: { draw: deadLetters, topics: ['queues'] },
  workers: { draw: workers, topics: counters },
  approvals: { draw: approvals, topics: ['approvals'] },
  'approvals/*': { draw: decided, topics: ['approvals'] },
  evals: { draw: evals, topics: ['resources'] },
  ratings: { draw: allRatings, topics: ['records'] },
  'conversations/*/*': { draw: conversation, topics: counters },
  try: { draw: tryIt, topics: ['resources', 'records'], needs: 'ask' },
  charts: { draw: charts, topics: ['records'], rest: 5000 },
}));

/** @type {View} */
const missing = { draw: async () => [heading('Not found'), empty('There is no such page', 'Choose one from the navigation.')], topics: [] };

/** @type {View} */
const barred = {
  draw: async () => [heading('Not for this token'), empty(`Its scope is ${caller?.scope}`, 'The navigation has all that it may open.')],
  topics: [],
};

/** @param {string} key */
export const canOpen = (key) => may(views.get(key)?.needs ?? 'read');

/** @param {Route} route */
export function viewOf({ path }) {
  const key = path.map((segment, i) => (i ? '*' : segment)).join('/');
  // A token that can only ask has one view, so it begins there.
  if (key === '' && !canOpen(key)) return views.get('try') ?? missing;
  return canOpen(key) ? views.get(key) ?? missing : barred;
}
