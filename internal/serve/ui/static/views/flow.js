// The way that work takes, from where it comes in to where it goes.
/** @import { Route } from '../lib/route.js' */
/** @import { Health } from '../lib/health.js' */
/** @import { Edge, Flow, FlowNode } from '../lib/types.js' */
import { get } from '../lib/api.js';
import { choice, filters, search } from '../lib/controls.js';
import { el } from '../lib/dom.js';
import { compact, plural } from '../lib/format.js';
import { graph } from '../lib/graph.js';
import { badge, empty, heading, icon, noMatch, quiet } from '../lib/parts.js';
import { href, pageOf } from '../lib/route.js';

/** @param {FlowNode} node @returns {Health} */
export function stateOf({ ready, reason = 'Pending', message = '', warning }) {
  if (ready === 'True') return warning ? { tone: 'warn', word: 'Warning', why: warning } : { tone: 'good', word: 'Ready', why: '' };
  return { tone: ready === 'False' && reason !== 'Suspended' ? 'bad' : 'idle', word: reason, why: message };
}

/** @param {FlowNode} node */
export function addressOf({ kind, name, declared }) {
  if (kind === 'Output') return name === 'artifacts' ? href(['artifacts']) : undefined;
  if (kind === 'Queue' && name.endsWith('/*')) return href(['resources'], { kind, q: name.slice(0, -1) });
  return declared || kind === 'Queue' ? pageOf(kind, name) : undefined;
}

/** @param {FlowNode} node */
const troubled = (node) => stateOf(node).tone !== 'good';

/** A queue shows what it holds, and a consumer what it does. @param {FlowNode} node */
function figures({ kind, depth = 0, running, parked, dead, done, failed, dropped }) {
  /** @type {(n: number | undefined, word: string, tone: string) => HTMLElement | null} */
  const some = (n, word, tone) => (n ? el('span', { class: `figure ${tone}`, 'data-key': word }, `${compact(n)} ${word}`) : null);
  const shown = kind === 'Queue'
    ? [some(depth, 'waiting', 'busy') ?? el('span', {}, '0 waiting'), some(dead, 'dead', 'bad')]
    : [some(running, 'running', 'busy'), some(parked, 'parked', 'warn'), some(done, { Worker: 'found', Webhook: 'taken', Channel: 'taken' }[kind] ?? 'done', ''),
      some(failed, 'failed', 'bad'), some(dropped, 'dropped', '')];
  return shown.filter(Boolean);
}

/** A kind that has no icon of its own gets that of any resource. @param {string} kind */
const kindIcon = (kind) => icon(document.getElementById(`i-${kind.toLowerCase()}`) ? kind.toLowerCase() : 'resource');

const shownSteps = 8;

/** @param {FlowNode} node */
const stepLines = ({ steps = [] }) =>
  steps.length > shownSteps ? [...steps.slice(0, shownSteps - 1), `and ${steps.length - shownSteps + 1} more steps`] : steps;

/** @param {FlowNode} node @param {Edge[]} incoming */
function box(node, incoming) {
  const maker = node.kind === 'Output' && node.name === 'artifacts' && incoming.length === 1 && incoming[0].from.replace(/^\w+\//, '');
  const { tone, word, why } = stateOf(node);
  const counts = figures(node);
  const when = incoming.map((edge) => edge.label).filter(Boolean).join(', ');
  const lines = [node.detail, ...stepLines(node), when && `↳ ${when}`].filter(Boolean).map((line) => el('span', { class: 'line' }, line));
  const element = el('a', { class: `node ${tone}`, href: maker ? href(['artifacts'], { curing: maker }) : addressOf(node), title: [node.id, node.detail, ...(node.steps ?? []), when, why].filter(Boolean).join('\n') },
    el('span', { class: 'kind' }, kindIcon(node.kind), node.kind, el('span', { class: 'dot', role: 'img', 'aria-label': word })),
    el('strong', {}, node.name),
    lines,
    counts.map((figure) => el('span', { class: 'line' }, figure)),
    tone !== 'good' && el('span', { class: 'trouble' }, node.cause || why || word));
  return { ...node, element, height: 60 + 18 * (lines.length + counts.length) + (tone === 'good' ? 0 : 56) };
}

/** @param {FlowNode[]} nodes */
const attention = (nodes) =>
  nodes.length > 0 && el('details', { class: 'attention', open: true },
    el('summary', {}, `${plural(nodes.length, 'resource')} ${nodes.length === 1 ? 'needs' : 'need'} attention`),
    el('ul', {}, nodes.map((node) => {
      const { tone, word, why } = stateOf(node);
      return el('li', { 'data-key': node.id }, el('a', { href: addressOf(node) }, node.id), badge(tone, word), quiet(why));
    })));

/** @param {Route} route */
export async function flow({ params }) {
  /** @type {Flow} */
  const { nodes, edges, elsewhere = [] } = await get(['flow']);
  const text = (params.get('q') ?? '').toLowerCase();
  const found = nodes.filter((node) => `${node.id} ${node.agent ?? ''}`.toLowerCase().includes(text) && (!params.has('state') || troubled(node)));
  const groups = new Set(found.map((node) => node.group));
  const shown = nodes.filter((node) => groups.has(node.group));
  const into = Map.groupBy(edges, (edge) => edge.to);
  const title = 'Flow';
  const about = 'Where work comes in, what it waits for, and where it goes.';
  if (nodes.length === 0) {
    return [heading(title, { about }), attention(elsewhere), empty('Nothing flows yet', 'Apply a directory with a Curing, a Lifecycle, a Worker or a Webhook. To write one to start from:', 'leather init my-agents')];
  }
  return [
    heading(title, { about, actions: filters(search('q', 'Find a pipeline'), choice('state', 'State', 'All pipelines', [['trouble', 'Needs attention']])) }),
    attention([...shown.filter(troubled), ...elsewhere]),
    shown.length ? graph('Flow diagram', shown.map((node) => box(node, into.get(node.id) ?? [])), edges) : noMatch('pipelines'),
  ];
}
