// The content of a hide within another view.
import { viewer } from '../content/viewer.js';
import { get, optional } from '../lib/api.js';
import { quiet } from '../lib/parts.js';

/** @param {string} hide @param {string} label */
export async function inputOf(hide, label) {
  const found = await optional(get(['hides', hide, 'document']));
  return viewer(found?.text, { label, name: hide }) ?? quiet('Nothing');
}
