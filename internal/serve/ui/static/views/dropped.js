// What a Curing's flow control has dropped, and why.
/** @import { Happening, List, Resource } from '../lib/types.js' */
import { list } from '../lib/api.js';
import { count, words } from '../lib/format.js';
import { facts, nameOf, quiet, section } from '../lib/parts.js';
import { eventsTable } from './events.js';

const mostDrops = 20;

/** Each count is named as the reason of its events. @param {Resource<{}, {dropped?: Record<string, number>}>} curing */
export async function dropped(curing) {
  const counts = Object.entries(curing.status?.dropped ?? {});
  if (counts.length === 0) return null;
  const object = { 'involvedObject.kind': curing.kind, 'involvedObject.name': nameOf(curing) };
  /** @type {List<Happening>[]} */
  const lists = await Promise.all(counts.map(([why]) => list('events', { ...object, reason: words(why) }, { limit: mostDrops })));
  const at = (/** @type {Happening} */ event) => Date.parse(event.metadata.creationTimestamp);
  const newest = lists.flatMap(({ items }) => items).sort((a, b) => at(b) - at(a)).slice(0, mostDrops);
  return section('Dropped by flow control',
    facts(counts.map(([why, n]) => [words(why), count(n)])),
    newest.length ? eventsTable(newest, false) : quiet('The events of these drops are no longer kept.'));
}
