// The API token. It arrives in a link or is typed in, and is kept in this origin's storage.

const key = 'leather.token';
let token = '';

/** Reads a stored value. A browser may forbid storage. @param {string} name */
export function recall(name) {
  try {
    return localStorage.getItem(name) ?? '';
  } catch {
    return '';
  }
}

/** @param {string} name @param {string} value */
export function remember(name, value) {
  try {
    localStorage.setItem(name, value);
  } catch {
    // It then lasts as long as the page.
  }
}

export const getToken = () => token || recall(key);

/** @param {string} value */
export function setToken(value) {
  token = value;
  remember(key, token);
}

/** Takes a token out of the address, and returns it or null. */
export function takeToken() {
  const url = new URL(location.href);
  const [, route, rest] = /^#?(\/[^?]*)?\??(.*)$/.exec(url.hash) ?? [];
  const fragment = new URLSearchParams(rest?.replaceAll('+', route ? '+' : '%2B'));
  const found = fragment.get('token') ?? url.searchParams.get('token');
  if (found === null) return null;
  fragment.delete('token');
  url.searchParams.delete('token');
  url.hash = (route ?? '/') + (fragment.size ? `?${fragment}` : '');
  history.replaceState(null, '', url);
  return found;
}
