// Draws boxes in columns with curves between them, for the flow and for lineage.
/** @import { Edge } from './types.js' */
import { byId, el, svg } from './dom.js';

/** @typedef {{id: string, column: number, group?: number, height: number, element?: HTMLElement}} Box */
/** @typedef {Box & {x: number, y: number}} Placed */

const gap = { x: 32, y: 14, band: 30 };
const margin = 20;
const widths = { least: 128, most: 220 };
/** Edges meet a box this far below its top, so that a row of boxes of any heights has straight ones. */
const port = 30;

/**
 * An edge that skips columns gets an empty box in each, so that it passes behind no other.
 * @param {Box[]} boxes @param {Edge[]} edges
 */
function addLanes(boxes, edges) {
  const all = new Map(boxes.map((box) => [box.id, box]));
  /** @type {Map<string, Edge>} */
  const hops = new Map();
  for (const edge of edges) {
    let from = all.get(edge.from);
    const to = all.get(edge.to);
    while (from && to && from !== to) {
      /** @type {Box} */
      const next = to.column - from.column > 1 ? { id: `${from.column + 1} ${to.id}`, column: from.column + 1, group: to.group, height: port } : to;
      all.set(next.id, next);
      hops.set(`${from.id} ${next.id}`, { ...edge, from: from.id, to: next.id });
      from = next;
    }
    if (from && edge.from === edge.to) hops.set(edge.from, edge);
  }
  return { all: [...all.values()], hops: [...hops.values()] };
}

/**
 * Gives each group a band. In it, a box sits level with what leads to it if there is room.
 * @param {Box[]} boxes @param {Edge[]} edges @param {number} width
 */
function place(boxes, edges, width) {
  /** @type {Map<string, Placed>} */
  const placed = new Map();
  const into = Map.groupBy(edges, (edge) => edge.to);
  /** @param {Box} box */
  const level = (box) => {
    const ys = (into.get(box.id) ?? []).flatMap((edge) => placed.get(edge.from)?.y ?? []);
    return { box, wanted: ys.length ? Math.round(ys.reduce((sum, y) => sum + y) / ys.length) : 0, fed: ys.length > 0 };
  };
  const sorted = boxes.toSorted((a, b) => (a.group ?? 0) - (b.group ?? 0) || a.column - b.column);
  let top = margin;
  for (const band of Map.groupBy(sorted, (box) => box.group ?? 0).values()) {
    let bottom = top;
    for (const [column, stack] of Map.groupBy(band, (box) => box.column)) {
      let free = top;
      for (const { box, wanted } of stack.map(level).sort((a, b) => Number(b.fed) - Number(a.fed) || a.wanted - b.wanted)) {
        const y = Math.max(free, wanted);
        placed.set(box.id, { ...box, x: margin + column * (width + gap.x), y });
        free = y + box.height + gap.y;
      }
      bottom = Math.max(bottom, free - gap.y);
    }
    top = bottom + gap.band;
  }
  return { placed, height: top - gap.band + margin };
}

/** @param {Edge} edge @param {Placed} from @param {Placed} to @param {number} width */
function curve(edge, from, to, width) {
  const [x1, y1, x2, y2] = [from.x + width, from.y + port, to.x - 1, to.y + port];
  const below = Math.max(from.y + from.height, to.y + to.height) + gap.y / 2;
  const line = x2 > x1 ? `M${x1} ${y1}C${x1 + 18} ${y1} ${x1 + 8} ${y2} ${x2 - 6} ${y2}H${x2}` : `M${x1} ${y1}h10V${below}H${x2 - 12}V${y2}H${x2}`;
  const end = to.element ? 'm-4 -4l4 4l-4 4' : `h${width + 1}`;
  return svg('path', { 'data-key': `${edge.from} ${edge.to}`, class: x2 > x1 ? 'edge' : 'edge back', d: line + end }, edge.label && svg('title', {}, edge.label));
}

/** Boxes narrow to fit the page, and past their least width the graph scrolls. @param {string} label @param {Box[]} boxes @param {Edge[]} edges */
export function graph(label, boxes, edges) {
  const columns = Math.max(...boxes.map((box) => box.column)) + 1;
  const room = byId('view').clientWidth - 2 * margin - 18; // for the border and a scroll bar
  const width = Math.max(widths.least, Math.min(widths.most, Math.floor((room + gap.x) / columns) - gap.x));
  const { all, hops } = addLanes(boxes, edges);
  const { placed, height } = place(all, hops, width);
  for (const { element, id, x, y, height: tall } of placed.values()) {
    if (!element) continue;
    element.dataset.key = id;
    element.style.cssText = `left:${x}px;top:${y}px;width:${width}px;height:${tall}px`;
  }
  return el('div', { class: 'graph', role: 'group', 'aria-label': label, tabindex: 0 },
    svg('svg', { width: 2 * margin + columns * (width + gap.x) - gap.x, height, 'aria-hidden': 'true' }, hops.map((edge) => {
      const [from, to] = [placed.get(edge.from), placed.get(edge.to)];
      return from && to && curve(edge, from, to, width);
    })),
    [...placed.values()].map((box) => box.element));
}
