// The one way to show content: as it is meant, with its raw text a click away, to copy and to download.
// A viewer draws itself and keeps the reader's choices, so a live update that brings the same content leaves it alone.
/** @import { Content } from '../lib/dom.js' */
/** @import { Bytes } from './files.js' */
import { toast } from '../lib/controls.js';
import { el } from '../lib/dom.js';
import { patch } from '../lib/patch.js';
import { DrawnLate } from './deferred.js';
import { blobOf, copy, download, drawing, fileName, isPicture, picture } from './files.js';
import { fields, jsonTree, readJSON } from './json.js';
import { looksLikeMarkdown, markdown } from './markdown.js';
import { longText } from './text.js';

/**
 * @typedef {object} Options
 * @property {string} [label] Its title, which also tells it from its siblings.
 * @property {string} [name] The name of a download, without the extension.
 * @property {string} [file] The whole name of a download, for content that came as a file.
 * @property {string} [mediaType] What a text is said to be. With text/plain or none, that is guessed.
 * @property {boolean} [exact] It is something to run or send: it is never read as Markdown, and no character goes unseen.
 * @property {() => Promise<string | Bytes>} [whole] The content is only a start, and this reads all of it.
 * @property {Form} [form] A form of the caller's own, in the place of the guess.
 */
/**
 * A way to show content other than raw. One that is doubtful is on offer, but not shown first.
 * @typedef {{name: string, mediaType: string, doubtful?: boolean, draw: (text: string) => Element | Promise<Element>}} Form
 */

/** @param {string} text @param {Options} options @param {Map<string, boolean>} folds @returns {Form | undefined} */
function formOf(text, { mediaType = 'text/plain', exact }, folds) {
  const value = readJSON(text);
  if (value && exact) return { name: 'Fields', mediaType: 'application/json', draw: () => fields(value, { folds, exact }) };
  if (value) return { name: 'JSON', mediaType: 'application/json', draw: () => jsonTree(value, { folds }) };
  if (exact) return undefined;
  if (/^\s*(<\?xml[^>]*>\s*)?<svg\s[^>]*xmlns=/.test(text)) return { name: 'Picture', mediaType: 'image/svg+xml', draw: () => drawing(text) };
  const meant = mediaType === 'text/markdown' || (mediaType === 'text/plain' && looksLikeMarkdown(text));
  if (!meant && (mediaType !== 'text/plain' || !/[*_#`|[]/.test(text))) return undefined;
  return { name: 'Markdown', mediaType: meant ? 'text/markdown' : mediaType, doubtful: !meant, draw: () => markdown(text) };
}

/** @param {string | Bytes} content */
const dataOf = (content) => (typeof content === 'string' ? content : content.data);

class Viewer extends DrawnLate {
  /** @type {string | Bytes} */
  given = '';
  /** @type {Options} */
  options = {};
  /** All of the content, once the reader has asked for more than was given. @type {string | Bytes | undefined} */
  #whole;
  /** @type {Form | undefined} */
  #form;
  /** The reader's choice, if any. @type {boolean | undefined} */
  #raw;
  #folds = new Map();
  /** @type {HTMLElement | undefined} */
  #header;
  #body = el('div', { class: 'content' });

  /** Takes over what a newer drawing of the view has in its place. @param {Viewer} fresh */
  update({ given, options }) {
    const changed = dataOf(given) !== dataOf(this.given) || options.exact !== this.options.exact;
    Object.assign(this, { given, options });
    if (changed) this.#whole = undefined;
    if (changed && this.#header) this.draw();
  }

  get #content() {
    return this.#whole ?? this.given;
  }

  draw() {
    super.draw();
    if (!this.#header) this.replaceChildren((this.#header = el('header')), this.#body);
    const content = this.#content;
    this.#form = typeof content === 'string' ? this.options.form ?? formOf(content, this.options, this.#folds) : undefined;
    this.#show();
  }

  #show() {
    const [content, form, mine] = [this.#content, this.#form, ++this.drawings];
    const raw = !form || (this.#raw ?? Boolean(form.doubtful));
    if (this.#header) patch(this.#header, this.#tools(raw));
    this.ariaBusy = null;
    if (typeof content !== 'string') {
      this.#fill(isPicture(content.mediaType) ? picture(content) : el('p', { class: 'quiet' }, 'This is not text. Download it to look at it.'));
      return;
    }
    const plain = () => el('pre', {}, longText(content, this.options.exact));
    const drawn = raw ? plain() : form.draw(content);
    if (drawn instanceof Element) {
      this.#fill(drawn);
      return;
    }
    if (!this.#body.hasChildNodes()) this.#fill(plain());
    this.ariaBusy = 'true';
    drawn.catch((error) => [el('p', { class: 'why' }, `Shown raw, as ${error.message}.`), plain()]).then((shown) => {
      if (mine !== this.drawings) return;
      this.#fill(shown);
      this.ariaBusy = null;
    });
  }

  /** @param {Content} shown */
  #fill(shown) {
    this.#body.replaceChildren(el('div', {}, shown));
  }

  /** @param {boolean} raw */
  #tools(raw) {
    const { label, whole } = this.options;
    /** @param {string} text @param {boolean} choice */
    const choose = (text, choice) => {
      const onclick = () => {
        this.#raw = choice;
        this.#show();
      };
      return el('button', { type: 'button', 'aria-pressed': String(raw === choice), onclick }, text);
    };
    /** @param {string} text @param {() => Promise<unknown>} act */
    const tool = (text, act) =>
      el('button', { type: 'button', 'data-key': text, onclick: () => act().catch((error) => toast(`${text} failed: ${error.message}`, true)) }, text);
    return [
      label && el('h3', {}, label),
      whole && this.#whole === undefined && tool('Load all of it', () => this.#complete()),
      this.#form && el('span', { class: 'forms' }, choose(this.#form.name, false), choose('Raw', true)),
      typeof this.#content === 'string' && tool('Copy', () => this.#copy()),
      tool('Download', () => this.#download()),
    ];
  }

  async #complete() {
    if (this.options.whole && this.#whole === undefined) {
      this.#whole = await this.options.whole();
      const hadFocus = this.contains(document.activeElement);
      this.draw();
      // The button that asked for all of it has gone.
      if (hadFocus && !this.contains(document.activeElement)) this.querySelector('button')?.focus({ preventScroll: true });
    }
    return this.#content;
  }

  async #copy() {
    const content = await this.#complete();
    if (typeof content !== 'string') throw new Error('it is not text');
    await copy(content);
    toast('Copied', false);
  }

  async #download() {
    const content = await this.#complete();
    const { label, file, name = label ?? '', mediaType = 'text/plain' } = this.options;
    if (typeof content === 'string') download(content, file || fileName(name, this.#form?.mediaType ?? mediaType));
    else download(blobOf(content), file || fileName(name, content.mediaType));
  }
}
customElements.define('content-viewer', Viewer);

/** Shows a text or a file. Of none, or an empty text, it makes nothing. @param {string | Bytes | undefined} content @param {Options} [options] */
export function viewer(content, options = {}) {
  if (!content) return undefined;
  const element = Object.assign(new Viewer(), { given: content, options });
  element.setAttribute('role', 'group');
  element.ariaLabel = options.label ?? 'Content';
  element.dataset.key = options.label ?? '';
  // Until it is drawn, this keeps a table from taking its column for empty.
  element.textContent = '…';
  return element;
}
