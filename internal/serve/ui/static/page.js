// Puts the view that the address names on the page.
/** @import { View } from './views/index.js' */
import { noteMoves } from './lib/aim.js';
import { Refusal } from './lib/api.js';
import { byId } from './lib/dom.js';
import { isTypingWords } from './lib/find.js';
import { empty, heading } from './lib/parts.js';
import { patch } from './lib/patch.js';
import { currentEntry, keepPlace } from './lib/place.js';
import { current } from './lib/route.js';

const container = byId('view');
/** Counts drawings, so that a slow one does not cover a later one. */
let drawings = 0;
/** The path whose view is on the page. @type {string | undefined} */
let drawn;

/** Reports whether the view on the page is the one that the address names. */
export const isDrawn = () => drawn === current().path.join('/');

/** @param {Error} error */
function failure(error) {
  if (error instanceof Refusal && error.status === 404) return [heading('Not found'), empty('It is gone, or never was', error.message)];
  if (error instanceof Refusal) return [heading('Refused'), empty(`The server answered ${error.status}`, error.message)];
  return [heading('Not loaded'), empty('This page will load by itself', `For now, ${error.message}.`, 'leather serve --api')];
}

/** Scrolls a graph sideways to one of its nodes. @param {HTMLElement | null} node */
function centre(node) {
  node?.parentElement?.scrollTo(node.offsetLeft - (node.parentElement.clientWidth - node.offsetWidth) / 2, 0);
}

/** Moves focus and scrolling to where a reader starts. A live change moves neither. @param {boolean} arrived @param {boolean} followedLink */
function orient(arrived, followedLink) {
  if (followedLink) for (const form of container.querySelectorAll('form')) form.reset();
  const isPlaced = container.contains(document.activeElement) || isTypingWords();
  if (arrived && drawn !== undefined && !isPlaced) byId('main').focus({ preventScroll: true });
  if (arrived) centre(container.querySelector('.graph [aria-current]'));
  container.querySelector('[aria-current=step]')?.scrollIntoView({ block: 'nearest' });
}

/**
 * Draws a view, and reports whether to try again because the server was out of reach.
 * @param {View} view @param {'link' | 'control' | 'change'} cause
 */
export async function draw(view, cause) {
  const [mine, route, entry] = [++drawings, current(), currentEntry()];
  let unreachable = false;
  container.ariaBusy = String(!isDrawn());
  const content = await view.draw(route).catch((error) => {
    unreachable = !(error instanceof Refusal) || error.status > 500;
    return failure(error);
  });
  if (mine !== drawings) return false;
  const path = route.path.join('/');
  const arrived = path !== drawn;
  // What is on the page is worth more than an error, while the server is away.
  if (unreachable && !arrived) return true;
  container.ariaBusy = 'false';
  // A row outstays a live update, but not a new filter.
  if (cause !== 'change') for (const row of container.querySelectorAll('[data-linger]')) row.removeAttribute('data-linger');
  keepPlace(entry, () => {
    if (arrived) container.replaceChildren();
    noteMoves(container, () => patch(container, content));
  });
  document.title = `${container.querySelector('h1')?.textContent} · leather`;
  if (arrived || cause !== 'change') orient(arrived, cause === 'link');
  drawn = path;
  return unreachable;
}
