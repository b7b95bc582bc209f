// Where the reader was on each page of the history, so that Back leads there again.
// The browser would scroll by itself, but before the view has been drawn.
import { byId } from './dom.js';

/** link is the address of the link that had the focus. @typedef {{address: string, top: number, link?: string}} Place */

const storageKey = 'leather.places';
const mostPlaces = 100;

/** The places by their entry in the history, with the one that was left last at the end. @type {Map<number, Place>} */
let places = new Map();
/** The entry whose view is on the page. @type {{id: number, address: string} | undefined} */
let shown;

/** Returns the present entry of the history, and gives it an id if it is new. */
export function currentEntry() {
  if (!history.state?.id) history.replaceState({ id: Math.random() }, '');
  return { id: /** @type {number} */ (history.state.id), address: location.hash };
}

function notePlace() {
  if (!shown) return;
  const link = document.activeElement?.closest('#view a')?.getAttribute('href') ?? undefined;
  places.delete(shown.id);
  places.set(shown.id, { address: shown.address, top: scrollY, link });
}

/**
 * Has an entry's view put on the page. If that follows another entry's, it goes to where the reader left it, or else to the top.
 * @param {{id: number, address: string}} entry @param {() => void} put
 */
export function keepPlace(entry, put) {
  const moved = entry.id !== shown?.id;
  if (moved) notePlace();
  shown = entry;
  put();
  if (!moved) return;
  const place = places.get(entry.id);
  scrollTo(0, place?.top ?? 0);
  [...byId('view').querySelectorAll('a')].find((a) => a.getAttribute('href') === place?.link)?.focus({ preventScroll: true });
}

/** Makes the link from a page to its list lead to that list as it was left. @param {MouseEvent} event */
function backToList(event) {
  const link = event.target instanceof Element && event.target.closest('a.back');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const left = [...places].findLast(([, place]) => place.address.split('?')[0] === link.getAttribute('href'));
  if (!left) return;
  event.preventDefault();
  const [id, { address }] = left;
  history.pushState({ id }, '', address);
  dispatchEvent(new Event('hashchange'));
}

export function setUpPlaces() {
  history.scrollRestoration = 'manual';
  addEventListener('click', backToList);
  try {
    places = new Map(JSON.parse(sessionStorage.getItem(storageKey) ?? '[]'));
    addEventListener('pagehide', () => {
      notePlace();
      sessionStorage.setItem(storageKey, JSON.stringify([...places].slice(-mostPlaces)));
    });
  } catch {
    // A browser may forbid storage, and then the places do not outlast a reload.
  }
}
