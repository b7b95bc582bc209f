// JSON that folds. It is drawn from its text, since parsing would round numbers, reorder keys and drop a key that is there twice.
/** @import { Content } from '../lib/dom.js' */
import { el } from '../lib/dom.js';
import { plural, preview } from '../lib/format.js';
import { firstCharacters, inParts, longText, marked } from './text.js';

/** @typedef {{key?: string, source: string, members?: Value[]}} Value An object or an array has members. */
/** @typedef {{folds: Map<string, boolean>, exact?: boolean}} Manner folds has what the reader has opened or closed, by path. */

/** Yields the strings, brackets and literals of valid JSON. A pattern for a whole string would overflow the stack. @param {string} text */
function* tokensOf(text) {
  const token = /["{}[\]]|[^\s,:{}[\]"]+/g;
  for (let found; (found = token.exec(text)); ) {
    if (found[0] === '"') token.lastIndex = endOfString(text, found.index);
    yield { word: text.slice(found.index, token.lastIndex), index: found.index };
  }
}

/** @param {string} text @param {number} start */
function endOfString(text, start) {
  let at = start + 1;
  while (text[at] !== '"') at += text[at] === '\\' ? 2 : 1;
  return at + 1;
}

/** @param {string} text */
function isValid(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Returns the object or array that a text is, if it is one. @param {string} text @returns {Value | undefined} */
export function readJSON(text) {
  if (!/^\s*[{[]/.test(text) || !isValid(text.trim())) return undefined;
  /** @type {{start: number, key?: string, members: Value[]}[]} */
  const open = [{ start: -1, members: [] }];
  /** @type {string | undefined} */
  let key;
  for (const { word, index } of tokensOf(text)) {
    const inner = open[open.length - 1];
    if (word === '}' || word === ']') {
      open.pop();
      open[open.length - 1].members.push({ key: inner.key, source: text.slice(inner.start, index + 1), members: inner.members });
    } else if (text[inner.start] === '{' && key === undefined) {
      key = JSON.parse(word);
    } else {
      if (word === '{' || word === '[') open.push({ start: index, key, members: [] });
      else inner.members.push({ key, source: word });
      key = undefined;
    }
  }
  return open[0].members[0];
}

/** @param {Value | undefined} object @param {string} key */
export const member = (object, key) => object?.members?.find((one) => one.key === key);

/** @param {Value} value @returns {string | undefined} */
const stringOf = ({ source }) => (source[0] === '"' ? JSON.parse(source) : undefined);

/** A string of several lines is set off, so that none of them can pass for another member. @param {Value} value @param {Manner} manner */
function leaf(value, { exact }) {
  const text = stringOf(value);
  if (text === undefined) return el('span', { class: 'literal' }, value.members ? value.source.replace(/\s/g, '') : value.source);
  return el('span', { class: text.includes('\n') ? 'string lines' : 'string' }, longText(text, exact));
}

/** Returns how many members to draw at first: fewer if they are long. @param {Value[]} members @param {number} most */
function fitting(members, most) {
  let room = 4 * firstCharacters;
  let n = 0;
  for (const { key = '', source } of members.slice(0, most)) {
    if (room <= 0) break;
    room -= Math.min(key.length + source.length, firstCharacters);
    n++;
  }
  return n;
}

/** @param {Value[]} members @param {Manner} manner @param {(member: Value, i: number) => Content} draw */
const each = (members, { exact }, draw) =>
  inParts({ length: members.length, step: fitting(members, exact ? 1000 : 100), unit: 'members' }, (from, to) =>
    members.slice(from, to).map((one, i) => el('div', { class: 'member' }, draw(one, from + i))));

/** @param {Value} value @param {Manner} manner @param {(string | number)[]} path */
const membersOf = ({ members = [] }, manner, path) => each(members, manner, (one, i) => branch(one, manner, [...path, one.key ?? i]));

/** What is in a fold is drawn when it is first opened. @param {Value} value @param {Manner} manner @param {(string | number)[]} path */
function branch(value, manner, path) {
  const { key, source, members } = value;
  const name = el('span', { class: key === undefined ? 'index' : 'key' }, longText(key ?? String(path.at(-1)), manner.exact));
  if (!members?.length) return [name, leaf(value, manner)];
  const id = JSON.stringify(path);
  const open = manner.folds.get(id) ?? (manner.exact ? path.length < 16 : path.length < 3 && source.length < 300);
  const size = source[0] === '{' ? `{${plural(members.length, 'field')}}` : `[${plural(members.length, 'item')}]`;
  const fold = el('details', { open },
    el('summary', {}, name, el('span', { class: 'size' }, size), el('span', { class: 'glimpse' }, marked(preview(source.slice(1, -1))))));
  const fill = () => fold.open && fold.children.length === 1 && fold.append(el('div', { class: 'members' }, membersOf(value, manner, path)));
  fold.addEventListener('toggle', () => {
    manner.folds.set(id, fold.open);
    fill();
  });
  fill();
  return fold;
}

/** @param {Value} value @param {Manner} manner @param {(string | number)[]} [path] */
export const jsonTree = (value, manner, path = []) =>
  el('div', { class: 'json' }, value.members?.length ? membersOf(value, manner, path) : leaf(value, manner));

/** @param {Value} value @param {Manner} manner @param {number} i */
function field(value, manner, i) {
  const text = stringOf(value);
  // A request's body is often JSON within a string, and has the message within that.
  const inner = text ? readJSON(text) : value;
  return [
    el('div', { class: 'name' }, longText(value.key ?? '', manner.exact), text && inner && el('span', { class: 'size' }, 'JSON as text')),
    inner ? jsonTree(inner, manner, [i]) : el('pre', {}, longText(text ?? '', manner.exact)),
  ];
}

/** The arguments of a call, each under its name, with a script or a message as its own lines. @param {Value} object @param {Manner} manner */
export const fields = (object, manner) =>
  object.source[0] === '{' && object.members?.length
    ? el('div', { class: 'fields' }, each(object.members, manner, (one, i) => field(one, manner, i)))
    : jsonTree(object, manner);
