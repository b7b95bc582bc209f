// Markdown. The server reads it and sends a tree, and only the elements that are listed here are made of that.
import { request } from '../lib/api.js';
import { el } from '../lib/dom.js';
import { marked } from './text.js';

/** @typedef {{tag?: string, text?: string, url?: string, language?: string, align?: string, number?: number, children?: Part[]}} Part */

const plainTags = /** @type {const} */ (['p', 'blockquote', 'hr', 'ul', 'ol', 'em', 'strong', 'del', 'code', 'tr']);

/** A fence, the rule of a table, a heading, an item, a quote, bold, code, or a link. */
const signs = /^ {0,3}(```|~~~|\|? ?:?-{3,}:? ?\||\| ?:?-+:? ?\||#{1,6} \S|[-*+] \S|\d{1,3}\. \S|> \S)|\*\*[^\s*][^*\n]*\*\*|`[^`\n]+`|\]\(\S/m;

/** The start of a script, a diff, XML, YAML or a stack trace, in which such signs mean something else. */
const program = /^\s*(#!|diff |--- |<[?!]|[a-z_][\w.-]*:\s|Traceback |(package|import|def|func) \w)/;
const logLine = /^\W?(\d{4}[-/]\d\d[-/]\d\d|\d\d:\d\d:\d\d|\w{3} [ \d]\d \d\d:|time=|(DEBUG|INFO|WARN|WARNING|ERROR)\b)/;

/** Guesses whether a text is meant as Markdown. @param {string} text */
export function looksLikeMarkdown(text) {
  const start = text.slice(0, 20000);
  const lines = start.split('\n').filter(Boolean);
  const isLog = !start.includes('```') && 2 * lines.filter((line) => logLine.test(line)).length >= lines.length;
  return signs.test(start) && !program.test(start) && !isLog;
}

/** A link to this server is none either, as the browser would follow it with the trust that this page has. @param {string} url */
function leadsOut(url) {
  if (!URL.canParse(url)) return false;
  const { protocol, origin } = new URL(url);
  return ['http:', 'https:', 'mailto:'].includes(protocol) && origin !== location.origin;
}

/** @param {string} url @param {(Node | string)[]} label */
function anchor(url, label) {
  if (leadsOut(url)) return el('a', { href: url, title: url, target: '_blank', rel: 'noopener noreferrer' }, label.length ? label : url);
  const text = el('span', {}, label);
  return el('span', {}, text, text.textContent !== url && el('span', { class: 'quiet' }, ' (', marked(url), ')'));
}

/** Only a picture that the text itself holds is shown. @param {string} url @param {(Node | string)[]} label */
function image(url, label) {
  if (/^data:image\/(png|jpeg|gif|webp);base64,/.test(url)) return el('img', { src: url, alt: el('span', {}, label).textContent ?? '' });
  return el('span', { class: 'remote' }, 'Picture not loaded: ', anchor(url, label));
}

/** @param {Part} part @returns {(Node | string)[]} */
function build({ tag, text = '', url = '', language, align, number, children = [] }) {
  const content = [...(text ? marked(text) : []), ...children.flatMap(build)];
  switch (tag) {
    case 'a':
      return [anchor(url, content)];
    case 'img':
      return [image(url, content)];
    case 'pre':
      return [el('pre', { 'data-language': language }, content)];
    case 'li':
      return [el('li', { value: number }, content)];
    case 'table':
      return [el('div', { class: 'grid' }, el('table', {}, content))];
    case 'th':
    case 'td':
      return [el(tag, { 'data-align': align }, content)];
    case 'h1': case 'h2': case 'h3': case 'h4': case 'h5': case 'h6':
      // These rank below the page's own headings.
      return [el('div', { class: tag, role: 'heading', 'aria-level': Number(tag[1]) + 2 }, content)];
  }
  const known = plainTags.find((name) => name === tag);
  return known ? [el(known, {}, content)] : content;
}

/** @param {string} text */
export async function markdown(text) {
  /** @type {Part[]} */
  const tree = await (await request('ui/markdown', { method: 'POST', body: text })).json();
  return el('div', { class: 'markdown' }, tree.flatMap(build));
}
