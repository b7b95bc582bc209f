// What a hide, a run or an artifact came from, and what came of it.
/** @import { Edge } from '../lib/types.js' */
import { get } from '../lib/api.js';
import { el } from '../lib/dom.js';
import { graph } from '../lib/graph.js';
import { icon, quiet, section } from '../lib/parts.js';
import { pageOf } from '../lib/route.js';

/** @typedef {{kind: string, name: string, distance: number, detail?: string, phase?: string, gone?: boolean}} Relative */

/** @param {Relative} relative */
const card = ({ kind, name, distance, detail, phase, gone }) =>
  el('a', { class: phase === 'Failed' ? 'node bad' : 'node', href: gone ? undefined : pageOf(kind, name), title: name, 'aria-current': distance === 0 && 'page' },
    el('span', { class: 'kind' }, icon(kind.toLowerCase()), kind, phase && phase !== 'Succeeded' && ` · ${phase}`),
    el('strong', {}, gone ? 'Expired' : detail || name),
    // Ids differ only at the end, and a box has no room for the whole.
    el('span', { class: 'line' }, name.replace(/^.+_/, '…_')));

/** @param {'hides' | 'runs' | 'artifacts'} kinds @param {string} name */
export async function lineage(kinds, name) {
  /** @type {{nodes: Relative[], edges: Edge[], more?: boolean}} */
  const { nodes, edges, more } = await get(['lineage', kinds, name]);
  if (nodes.length < 2) return kinds === 'hides' && section('Lineage', quiet('No run that is still kept has read it.'));
  const boxes = nodes.map((node) => ({ id: node.name, column: node.distance - nodes[0].distance, height: 78, element: card(node) }));
  return section('Lineage', graph('Lineage diagram', boxes, edges), more && quiet('There is more. Open one at the edge to go on from there.'));
}
