// The address: #/section/name?filter=value. It holds all that a shared link needs, and never the token.

/** @typedef {{path: string[], params: URLSearchParams}} Route */
/** @typedef {Record<string, string | number | null | undefined>} Params */

/** @param {string} segment */
function decode(segment) {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

/** @returns {Route} */
export function current() {
  const [path, ...query] = location.hash.slice(1).split('?');
  return { path: path.split('/').filter(Boolean).map(decode), params: new URLSearchParams(query.join('?')) };
}

/** Returns "?a=b" for the parameters that have a value, or "". @param {Params} params */
export function query(params) {
  const text = String(new URLSearchParams(Object.entries(params).filter(([, v]) => v || v === 0).map(([k, v]) => [k, String(v)])));
  return text && `?${text}`;
}

/** @param {string[]} path @param {Params} [params] */
export const href = (path, params = {}) => `#/${path.map(encodeURIComponent).join('/')}${query(params)}`;

/** Returns this page's address with some parameters changed. @param {Params} changes */
export function here(changes) {
  const { path, params } = current();
  return href(path, { ...Object.fromEntries(params), ...changes });
}

/** Changes parameters without an entry in the history. @param {Params} changes */
export function setParams(changes, { typed = false } = {}) {
  history.replaceState(history.state, '', here(changes));
  if (typed) redrawSoon();
  else redraw();
}

/** Has the view drawn again at once. */
export const redraw = () => dispatchEvent(new Event('redraw'));

const typingPause = 150;
let redrawTimer = 0;

/** Has the view drawn again once the calls pause, so that a word that is typed costs one search. */
export function redrawSoon() {
  clearTimeout(redrawTimer);
  redrawTimer = setTimeout(redraw, typingPause);
}

/** Returns the page of a resource or a record. @param {string} kind @param {string} name */
export function pageOf(kind, name) {
  const plural = `${kind.toLowerCase()}s`;
  return href(['runs', 'hides', 'artifacts'].includes(plural) ? [plural, name] : ['resources', plural, name]);
}
