// Keeping a click from landing on another item's button than the one that it was aimed at, when a list moves up.

const items = 'article, tr';
/** How long, in ms, a hand may still be on its way to where a button was. */
const reach = 3000;

/** The buttons that have taken another's place, each with the time until which a click may be meant for that one. */
const displaced = new WeakMap();
/** The items that the user has acted on, and so expects to go. */
const handled = new WeakSet();

/** @param {Element} container */
const survey = (container) =>
  [...container.querySelectorAll(`:is(${items}) button`)].map((button) =>
    ({ button, item: button.closest(items) ?? button, box: button.getBoundingClientRect(), hovered: button.matches(':hover') }));

/** @param {DOMRect} a @param {DOMRect} b */
const overlap = (a, b) => a.top < b.bottom && b.top < a.bottom && a.left < b.right && b.left < a.right;

/** @typedef {ReturnType<typeof survey>[number]} Spot */

/** Returns the spots whose button is not at the same place among the others. @param {Spot[]} spots @param {Spot[]} others */
function moved(spots, others) {
  const boxes = new Map(others.map(({ button, box }) => [button, box]));
  return spots.filter(({ button, box }) => boxes.get(button)?.top !== box.top || boxes.get(button)?.left !== box.left);
}

/** The spots that buttons have left lately. Another may come there only with a later change. @type {(Spot & {until: number})[]} */
let vacated = [];
addEventListener('hashchange', () => (vacated = []));

/** Makes a change to the page, and notes each button that it puts where another item's was. @param {Element} container @param {() => void} change */
export function noteMoves(container, change) {
  const before = survey(container);
  change();
  const [after, now] = [survey(container), performance.now()];
  const left = moved(before, after).map((spot) => ({ ...spot, until: now + reach }));
  vacated = [...left, ...vacated].filter(({ item, until }) => until > now && !handled.has(item));
  for (const { button, item, box } of moved(after, before)) {
    const earlier = vacated.find((was) => was.item !== item && overlap(was.box, box));
    // A pointer that rests on a button stays aimed at it for any time.
    if (earlier) displaced.set(button, earlier.hovered ? Infinity : earlier.until);
  }
}

/** Reports whether a click may be meant for another button. The next one is not. A key goes to the focus, which never slips. @param {MouseEvent} click */
export function isStray(click) {
  const button = /** @type {Element} */ (click.currentTarget);
  const stray = click.detail > 0 && click.timeStamp < (displaced.get(button) ?? 0);
  displaced.delete(button);
  return stray;
}

/** @param {Element} button */
export const noteHandled = (button) => handled.add(button.closest(items) ?? button);
