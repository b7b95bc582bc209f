// Draws boxes in columns with curves between them, for the flow and for lineage.
/** @import { Edge } from './types.js' */
import { el, svg } from './dom.js';

/** @typedef {{id: string, column: number, group?: number, height: number, element: HTMLElement}} Box */
/** @typedef {Box & {x: number, y: number}} Placed */

const gap = { x: 40, y: 14, band: 30 };
const margin = 20;

/** @param {number[]} values */
const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

/**
 * Gives each group a band. In it, a box sits level with what leads to it if there is room.
 * @param {Box[]} boxes @param {Edge[]} edges @param {number} width
 */
function place(boxes, edges, width) {
  /** @type {Map<string, Placed>} */
  const placed = new Map();
  const into = Map.groupBy(edges, (edge) => edge.to);
  let top = margin;
  for (const band of Map.groupBy(boxes.toSorted((a, b) => (a.group ?? 0) - (b.group ?? 0) || a.column - b.column), (box) => box.group ?? 0).values()) {
    let bottom = top;
    for (const [column, stack] of Map.groupBy(band, (box) => box.column)) {
      let free = top;
      for (const box of stack) {
        const sources = (into.get(box.id) ?? []).flatMap((edge) => placed.get(edge.from) ?? []);
        const y = Math.max(free, Math.round(mean(sources.map((source) => source.y))) || 0);
        placed.set(box.id, { ...box, x: margin + column * (width + gap.x), y });
        free = y + box.height + gap.y;
      }
      bottom = Math.max(bottom, free - gap.y);
    }
    top = bottom + gap.band;
  }
  return { placed, height: top - gap.band + margin };
}

/** Edges meet a box this far below its top, so that a row of boxes of any heights has straight ones. */
const port = 30;

/** @param {Edge} edge @param {Placed} from @param {Placed} to @param {number} width */
function curve(edge, from, to, width) {
  const [x1, y1, x2, y2] = [from.x + width, from.y + port, to.x - 1, to.y + port];
  const below = Math.max(from.y + from.height, to.y + to.height) + gap.y / 2;
  const line = x2 > x1
    ? `M${x1} ${y1}H${x2 - gap.x + 1}C${x2 - 18} ${y1} ${x2 - 26} ${y2} ${x2 - 6} ${y2}H${x2}`
    : `M${x1} ${y1}h12V${below}H${x2 - 14}V${y2}H${x2}`;
  return svg('path', { 'data-key': `${edge.from} ${edge.to}`, class: x2 > x1 ? 'edge' : 'edge back', d: `${line}m-5 -4l5 4l-5 4` },
    edge.label && svg('title', {}, edge.label));
}

/** Boxes narrow down to 136 pixels to fit the page, and past that the graph scrolls. @param {string} label @param {Box[]} boxes @param {Edge[]} edges */
export function graph(label, boxes, edges) {
  const columns = Math.max(...boxes.map((box) => box.column)) + 1;
  const room = (document.querySelector('#view')?.clientWidth ?? 0) - 2 * margin - 2;
  const width = Math.max(136, Math.min(220, Math.floor((room + gap.x) / columns) - gap.x));
  const { placed, height } = place(boxes, edges, width);
  const size = { width: 2 * margin + columns * (width + gap.x) - gap.x, height };
  for (const { element, id, x, y, height: tall } of placed.values()) {
    element.dataset.key = id;
    element.style.cssText = `left:${x}px;top:${y}px;width:${width}px;height:${tall}px`;
  }
  return el('div', { class: 'graph', role: 'group', 'aria-label': label, tabindex: 0 },
    svg('svg', { ...size, 'aria-hidden': 'true' }, edges.map((edge) => {
      const [from, to] = [placed.get(edge.from), placed.get(edge.to)];
      return from && to && curve(edge, from, to, width);
    })),
    [...placed.values()].map((box) => box.element));
}
