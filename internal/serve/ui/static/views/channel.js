// Who has written to a Channel, and what was said in each of its conversations.
/** @import { Route } from '../lib/route.js' */
/** @import { Hide, List, Resource } from '../lib/types.js' */
import { list, optional } from '../lib/api.js';
import { el } from '../lib/dom.js';
import { count } from '../lib/format.js';
import { phase } from '../lib/health.js';
import { code, empty, heading, link, nameOf, quiet, section, time } from '../lib/parts.js';
import { href, pageOf } from '../lib/route.js';
import { page, pager, table } from '../lib/table.js';
import { inputOf } from './document.js';
import { answerOf, outcomeOf } from './outcome.js';

/** @typedef {Resource<{}, {refused?: {id: string, name?: string, last: string}[]}>} Channel */

/** A Channel's conversations are those of this many of its newest messages. */
const mostMessages = 200;
const messagesToAPage = 10;

/** @param {string} channel */
const messagesOf = (channel) => ({ source: `channel/${channel}`, hideKind: 'message' });

/** @param {Hide} message */
const placeOf = ({ details = {} }) => `Chat ${details.chat}${details.thread ? `, thread ${details.thread}` : ''}`;

/** @param {string} channel */
async function conversations(channel) {
  /** @type {List<Hide>} */
  const { items, metadata } = await list('hides', messagesOf(channel), { limit: mostMessages });
  const rows = [...Map.groupBy(items, (message) => message.details?.conversation ?? '')];
  return section('Conversations',
    rows.length === 0 ? quiet('No message is kept.') : table('Conversations', rows, ([id]) => id, [
      ['Conversation', ([id, [last]]) => el('a', { href: href(['conversations', channel, id]) }, placeOf(last))],
      ['From', ([, messages]) => [...new Set(messages.map((message) => message.details?.askedBy))].join(', '), 'wide'],
      ['Messages', ([, messages]) => count(messages.length), 'number'],
      ['Last', ([, [last]]) => time(last.metadata.creationTimestamp), 'number'],
    ]),
    metadata.continue && quiet(`These are the conversations of the newest ${mostMessages} messages.`));
}

/** @param {Channel} channel */
export async function channelSections(channel) {
  const refused = channel.status?.refused;
  return [
    channel.spec.agent && (await conversations(nameOf(channel))),
    refused && section('Refused senders',
      table('Refused senders', refused, ({ id }) => id, [
        ['Id', ({ id }) => code(id)],
        ['Name', ({ name }) => name, 'wide'],
        ['Last tried', ({ last }) => time(last), 'number'],
      ]),
      quiet('A sender is heard once ', code('allow'), ' lists the id.')),
  ];
}

/** A message with its answer. @param {Hide} message */
async function exchange(message) {
  const id = nameOf(message);
  const outcome = await optional(outcomeOf(id));
  return el('article', { class: 'card', 'data-key': id, 'aria-label': id },
    el('header', {},
      el('h2', {}, message.details?.askedBy),
      outcome && phase(outcome.state),
      quiet(time(message.metadata.creationTimestamp)),
      el('span', { class: 'end actions' }, link('Run', outcome?.run, 'See the run'), link('Hide', id, 'See the input'))),
    inputOf(id, 'Message'),
    outcome && answerOf(outcome));
}

/** @param {Route} route */
export async function conversation({ path: [, channel, id] }) {
  /** @type {List<Hide>} */
  const listed = await list('hides', { ...messagesOf(channel), 'details.conversation': id }, { ...page(), limit: messagesToAPage });
  const [last] = listed.items;
  return [
    heading(last ? placeOf(last) : 'Conversation', { back: [channel, pageOf('Channel', channel)] }),
    pager(listed),
    last ? await Promise.all(listed.items.toReversed().map(exchange)) : empty('No message is kept', 'They expire as all hides do.'),
  ];
}
