// The text that a model reads of a file, set out by its attachments and pages, with each picture in the place of its line.
/** @import { Bytes } from './files.js' */
import { el } from '../lib/dom.js';
import { picture } from './files.js';
import { inParts, longText, marked } from './text.js';

/** The lines that internal/agent/document writes. A file may hold such a line itself, and a model cannot tell it apart either. */
const markers = /^(\[(?:Page \d+ of \d+|Attachment: .*|Image \d+(?:: .*)?)\])$/m;

/** @param {string} marker @param {Bytes[]} pictures */
function landmark(marker, pictures) {
  const title = marked(marker.slice(1, -1));
  if (!marker.startsWith('[Image')) {
    const isPage = marker.startsWith('[Page');
    return el('div', { class: isPage ? 'page' : 'attachment', role: 'heading', 'aria-level': isPage ? 4 : 3 }, title);
  }
  const shown = pictures.find(({ label }) => label === marker);
  return el('figure', {}, shown && picture(shown), el('figcaption', {}, title, shown && `, ${shown.width} × ${shown.height}`));
}

/** @param {string} text @param {Bytes[]} pictures */
export function extracted(text, pictures) {
  const pieces = text.split(markers).map((piece) => piece.replace(/^\n+/, '').trimEnd());
  /** @param {string} piece @param {number} i */
  const draw = (piece, i) => (i % 2 ? landmark(piece, pictures) : piece && el('p', {}, longText(piece)));
  return el('div', { class: 'document' },
    inParts({ length: pieces.length, step: 200, unit: 'parts' }, (from, to) => pieces.slice(from, to).map((piece, i) => draw(piece, from + i))));
}
