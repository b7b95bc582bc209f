// Someone else's text as it is, with a mark in the place of each character that would hide or reorder some of it.
/** @import { Content } from '../lib/dom.js' */
import { el } from '../lib/dom.js';
import { count } from '../lib/format.js';

/** What no writing needs: controls, overrides of direction, spaces of no width, and tags that follow no flag. */
const deceptive = /((?![\t\n\r])[\p{Cc}\u200b\u202a-\u202e\u2060-\u2069\ufeff]|[\u{e0000}-\u{e007f}](?<!\u{1f3f4}[\u{e0000}-\u{e007f}]{1,7}))/u;

/** All that shows as nothing, or as a space or a line break that it is not. */
const unseen = /((?![\t\n ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\ufffc])/u;

/** Words that are written from right to left, which would take the digits and punctuation around them along. */
const rightToLeft = /((?:[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]+ ?)+(?<! ))/u;

/** @param {string} character */
const codeOf = (character) => `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}`;

/** @param {string} character */
const mark = (character) => el('mark', { class: 'unseen', title: 'A character that does not show' }, codeOf(character));

/** @param {string} text */
const inOrder = (text) => text.split(rightToLeft).map((piece, i) => (i % 2 ? el('bdi', {}, piece) : piece));

/** With exact, nothing at all goes unseen, even where a language or an emoji has a use for it. @param {string} text */
export function marked(text, exact = false) {
  if (!exact) return text.split(deceptive).map((piece, i) => (i % 2 ? mark(piece) : piece));
  return text.split(unseen).flatMap((piece, i) => (i % 2 ? [mark(piece)] : inOrder(piece)));
}

/**
 * Returns the first part of something long, and a button that adds the next.
 * @param {{length: number, step: number, unit: string}} size @param {(from: number, to: number) => Content} draw @returns {Content}
 */
export function inParts(size, draw, from = 0) {
  const to = Math.min(size.length, from + size.step);
  if (to === size.length) return draw(from, to);
  const more = el('button', { type: 'button', class: 'more', onclick: extend }, `Show more (${count(size.length - to)} ${size.unit} left)`);
  function extend() {
    const rest = el('span', { tabindex: -1 }, inParts({ ...size, step: 2 * size.step }, draw, to));
    more.replaceWith(rest);
    rest.focus({ preventScroll: true });
  }
  return el('span', {}, draw(from, to), more);
}

/** How much of a text is drawn until the reader asks for more. */
export const firstCharacters = 50000;

/** @param {string} text */
export function longText(text, exact = false) {
  // A cut between the halves of a character moves behind it.
  const cut = (/** @type {number} */ at) => ((text.codePointAt(at - 1) ?? 0) > 0xffff ? at + 1 : at);
  return inParts({ length: text.length, step: firstCharacters, unit: 'characters' }, (from, to) => marked(text.slice(cut(from), cut(to)), exact));
}
