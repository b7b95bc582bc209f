// What has happened to the resources.
/** @import { Route } from '../lib/route.js' */
/** @import { Column } from '../lib/table.js' */
/** @import { Happening, List } from '../lib/types.js' */
import { list } from '../lib/api.js';
import { choice, filters } from '../lib/controls.js';
import { badge, empty, heading, nameOf, noMatch, refLink, time } from '../lib/parts.js';
import { page, pager, table } from '../lib/table.js';

/** @type {Column<Happening>} */
const objectColumn = ['Resource', (event) => refLink(event.involvedObject)];

/** @param {Happening[]} happenings @param {boolean} withObject */
export const eventsTable = (happenings, withObject) =>
  table('Events', happenings, nameOf, [
    ...(withObject ? [objectColumn] : []),
    ['Reason', (event) => badge(event.type === 'Warning' ? 'warn' : 'idle', event.reason)],
    ['Message', (event) => event.message, 'wide'],
    ['When', (event) => time(event.metadata.creationTimestamp)],
  ], true);

/** @param {Route} route */
export async function events({ params }) {
  /** @type {List<Happening>} */
  const listed = await list('events', { type: params.get('type') }, page());
  const none = params.size ? noMatch('events') : empty('No events yet', 'Changes to resources and their readiness are listed here.', 'leather apply -f DIR');
  return [
    heading('Events', { about: 'What happened to the resources, newest first.' }),
    filters(choice('type', 'Type', 'All types', ['Warning', 'Normal'])),
    listed.items.length ? eventsTable(listed.items, true) : none,
    pager(listed),
  ];
}
