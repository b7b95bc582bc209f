// What surrounds the view: the navigation with its counts, the connection's state, the theme and the token prompt.
/** @import { Approval, Item, List } from './types.js' */
import { get, list } from './api.js';
import { byId } from './dom.js';
import { caller } from './scope.js';
import { recall, remember } from './token.js';

const most = 99;

/** @param {string} section */
export function markSection(section) {
  for (const link of byId('sections').querySelectorAll('a')) {
    link.ariaCurrent = link.hash === `#/${section}` ? 'page' : null;
    if (link.ariaCurrent) link.scrollIntoView({ block: 'nearest', inline: 'center' });
  }
}

/** Leaves in the navigation only what the token can open, and says which token that is. @param {(section: string) => boolean} canOpen */
export function showScope(canOpen) {
  for (const link of byId('sections').querySelectorAll('a')) link.hidden = !canOpen(link.hash.slice('#/'.length));
  for (const title of byId('sections').querySelectorAll('p')) {
    let next = title.nextElementSibling;
    while (next?.matches('a[hidden]')) next = next.nextElementSibling;
    title.hidden = !next?.matches('a');
  }
  byId('caller').textContent = caller?.name ? `Token ${caller.name}, scope ${caller.scope}` : '';
}

/** Counts what waits for a person. */
export async function countWaiting() {
  /** @type {[List<Approval>, Item[]]} */
  const [{ items }, dead] = await Promise.all([list('approvals', { state: 'Pending' }, { limit: most + 1 }), get(['deadletters'], { limit: most + 1 })]);
  for (const [id, { length }] of Object.entries({ 'pending-count': items, 'dead-count': dead })) {
    byId(id).textContent = length > most ? `${most}+` : String(length || '');
  }
}

/** @param {'Live' | 'Replay' | 'Offline'} state */
export function showConnection(state) {
  if (byId('connection').textContent === state) return;
  byId('connection').textContent = state;
  byId('connection').className = `badge ${{ Live: 'good', Replay: 'busy', Offline: 'bad' }[state]}`;
  byId('offline').hidden = state !== 'Offline';
}

function setUpTheme() {
  const root = document.documentElement;
  root.dataset.theme = recall('leather.theme');
  byId('theme').onclick = () => {
    const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
    const next = (root.dataset.theme || system) === 'dark' ? 'light' : 'dark';
    root.dataset.theme = next === system ? '' : next;
    remember('leather.theme', root.dataset.theme);
  };
}

const login = /** @type {HTMLDialogElement} */ (byId('login'));

/** @param {boolean} refused says that a token has been tried */
export function askForToken(refused) {
  if (refused) byId('refused').hidden = false;
  login.returnValue = '';
  if (!login.open) login.showModal();
}

/** @param {(token: string) => void} offer is given each token that is typed in */
export function setUpShell(offer) {
  setUpTheme();
  // A browser lets a second Escape close a dialog, and there is nothing behind this one.
  login.onclose = () => login.returnValue || login.showModal();
  login.onsubmit = (event) => {
    event.preventDefault();
    const field = /** @type {HTMLInputElement} */ (byId('token'));
    byId('refused').hidden = true;
    offer(field.value.replace(/^.*[#?&]token=/, ''));
    field.value = '';
  };
  byId('skip').onclick = () => byId('main').focus();
}

export const closeTokenPrompt = () => login.close('connected');
