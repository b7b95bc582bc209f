// Pictures, and taking content out of the page.
import { el } from '../lib/dom.js';

/** @typedef {{mediaType: string, data: string, label?: string, width?: number, height?: number}} Bytes data is in base64. */

/** @type {Record<string, string>} */
const extensions = {
  'image/png': 'png', 'image/jpeg': 'jpg', 'image/gif': 'gif', 'image/webp': 'webp', 'image/svg+xml': 'svg',
  'application/pdf': 'pdf', 'application/zip': 'zip', 'application/json': 'json', 'message/rfc822': 'eml',
  'application/vnd.openxmlformats-officedocument.wordprocessingml.document': 'docx',
  'text/plain': 'txt', 'text/markdown': 'md', 'text/csv': 'csv', 'text/html': 'html', 'application/xml': 'xml', 'text/xml': 'xml',
  'application/yaml': 'yaml', 'audio/mpeg': 'mp3',
};

/** @param {string} mediaType */
export const isPicture = (mediaType) => mediaType.startsWith('image/') && mediaType in extensions;

/** How files of some types begin. */
const signatures = { '\x89PNG': 'image/png', '\xff\xd8\xff': 'image/jpeg', GIF8: 'image/gif', '%PDF-': 'application/pdf' };

/** Returns a file with the type that its first bytes tell. @param {string} data In base64. @returns {Bytes} */
export function fileOf(data) {
  const start = atob(data.slice(0, 16));
  const known = /^RIFF.{4}WEBP/s.test(start) ? 'image/webp' : Object.entries(signatures).find(([magic]) => start.startsWith(magic))?.[1];
  return { mediaType: known ?? 'application/octet-stream', data };
}

/** @param {Bytes} bytes */
export const picture = ({ mediaType, data, label = 'A picture', width, height }) =>
  el('img', { src: `data:${mediaType};base64,${data}`, alt: label, width, height });

/** In an img, SVG runs no script and loads nothing. @param {string} source */
export const drawing = (source) => el('img', { src: `data:image/svg+xml,${encodeURIComponent(source.toWellFormed())}`, alt: 'A drawing' });

/** @param {Blob} blob @returns {Promise<Bytes>} */
export const bytesOf = (blob) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(fileOf(String(reader.result).replace(/^.*,/, '')));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });

/** @param {Bytes} bytes */
export const blobOf = ({ data }) => new Blob([Uint8Array.from(atob(data), (character) => character.charCodeAt(0))]);

/** @param {string} stem @param {string} mediaType */
export function fileName(stem, mediaType) {
  const name = stem.replace(/[^\p{L}\p{M}\p{N}_.]+/gu, '-').slice(0, 120).replace(/^[-.]+|[-.]+$/g, '');
  return `${name || 'content'}.${extensions[mediaType] ?? (mediaType.startsWith('text/') ? 'txt' : 'bin')}`;
}

/** Saves a file under a type that no browser would show as a page. @param {Blob | string} content @param {string} name */
export function download(content, name) {
  const url = URL.createObjectURL(new Blob([content], { type: 'application/octet-stream' }));
  el('a', { href: url, download: name }).click();
  URL.revokeObjectURL(url);
}

/** @param {string} text */
export async function copy(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // A page that came by plain HTTP from another machine has only the older way.
  const supply = (/** @type {ClipboardEvent} */ event) => {
    event.clipboardData?.setData('text/plain', text);
    event.preventDefault();
  };
  document.addEventListener('copy', supply);
  const copied = document.execCommand('copy');
  document.removeEventListener('copy', supply);
  if (!copied) throw new Error('the browser does not allow it');
}
