// What a hide holds: its text, or for a document what a model reads of it, and the file as it came.
/** @import { Bytes } from '../content/files.js' */
/** @import { Hide } from '../lib/types.js' */
import { deferred } from '../content/deferred.js';
import { extracted } from '../content/document.js';
import { bytesOf, download, fileName, isPicture } from '../content/files.js';
import { viewer } from '../content/viewer.js';
import { call, get, optional } from '../lib/api.js';
import { action } from '../lib/controls.js';
import { el } from '../lib/dom.js';
import { nameOf, notice, quiet, section } from '../lib/parts.js';

/**
 * @typedef {{mediaType: string, converted?: boolean, text: string, cut?: boolean, images?: number, pictures?: Bytes[], warnings?: string[],
 *   error?: string}} Extract
 */

/** How much of a hide is read until the reader asks for all. */
const start = { bytes: 256 << 10, pictures: 12 };

/** @param {Hide} hide @param {{bytes?: number, pictures?: number}} limits @returns {Promise<Extract>} */
const extractOf = (hide, limits) => get(['hides', nameOf(hide), 'document'], limits);

/** @param {Hide} hide */
const originalOf = async (hide) => (await call(['hides', nameOf(hide), 'content'])).blob();

/** @param {Hide} hide */
const stemOf = (hide) => hide.fileName?.replace(/\.[^.]*$/, '') || nameOf(hide);

/** Saves a hide's own bytes, under the name that it came with. @param {Hide} hide */
export const downloadButton = (hide) =>
  action('Download original', async () => {
    const name = hide.fileName || fileName(nameOf(hide), (await extractOf(hide, { bytes: 0 })).mediaType);
    download(await originalOf(hide), name);
    return '';
  }, { needs: 'read' });

/** @param {Hide} hide @param {Extract} extract @param {string} [label] */
function textOf(hide, { mediaType, converted, text, cut, images = 0, pictures = [] }, label) {
  const readAll = async () => {
    const all = await extractOf(hide, { pictures: images });
    pictures = all.pictures ?? [];
    return all.text;
  };
  const whole = cut || pictures.length < images ? readAll : undefined;
  if (!converted) return viewer(text, { label, name: stemOf(hide), mediaType, whole });
  const form = { name: 'Document', mediaType: 'text/plain', draw: (/** @type {string} */ shown) => extracted(shown, pictures) };
  return viewer(text, { label, name: `${stemOf(hide)}-text`, form, whole });
}

/** A picture is shown, and a page or a mail as it is written. A browser has no safe way to show the rest. @param {Hide} hide @param {string} mediaType */
function asItCame(hide, mediaType) {
  const isWritten = /^(text|message)\/|xhtml/.test(mediaType);
  if (!isWritten && !isPicture(mediaType)) return null;
  return el('details', { class: 'original' }, el('summary', {}, 'As it came'), deferred(hide.digest, async () => {
    const original = await originalOf(hide);
    const content = await (isWritten ? original.text() : bytesOf(original));
    return viewer(content, { label: 'Original', name: stemOf(hide), file: hide.fileName, mediaType });
  }));
}

/** A file that no run has read is converted now, which the rest of the page does not wait for. @param {Hide} hide */
export const contentOf = (hide) =>
  deferred(hide.digest, async () => {
    const extract = await extractOf(hide, start);
    const { mediaType, converted, error, warnings } = extract;
    return section(converted || error ? 'What a model reads' : 'Content',
      warnings?.map((warning) => notice('warn', warning)),
      error ? notice('bad', `Nothing, as ${error}.`) : textOf(hide, extract) ?? quiet('It is empty.'),
      (converted || error) && asItCame(hide, mediaType));
  });

/** The content of a hide within another view. @param {string} id @param {string} label */
export const inputOf = (id, label) =>
  deferred(id, async () => {
    /** @type {Hide | undefined} */
    const hide = await optional(get(['hides', id]));
    if (!hide) return quiet('It is no longer kept.');
    const extract = await extractOf(hide, start);
    if (extract.error) return notice('bad', `A model reads nothing of it, as ${extract.error}.`);
    return textOf(hide, extract, label) ?? quiet('It is empty.');
  });
