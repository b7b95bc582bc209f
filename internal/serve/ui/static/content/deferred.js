// Content that is read only once it is in sight, so that a page costs only what is opened of it, and waits for none of it.
/** @import { Content } from '../lib/dom.js' */
import { el } from '../lib/dom.js';
import { notice, quiet } from '../lib/parts.js';
import { patch } from '../lib/patch.js';

const unopened = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) if (isIntersecting && target instanceof DrawnLate) target.draw();
}, { rootMargin: '100%' });

/** An element that draws itself when it is put on the page or, in a closed section, when that opens. */
export class DrawnLate extends HTMLElement {
  /** Counts drawings, so that a slow one does not cover a later one. */
  drawings = 0;

  connectedCallback() {
    if (this.drawings) return;
    if (this.closest('details:not([open])')) unopened.observe(this);
    else this.draw();
  }

  disconnectedCallback() {
    unopened.unobserve(this);
  }

  draw() {
    unopened.unobserve(this);
  }
}

class Deferred extends DrawnLate {
  version = '';
  /** @type {() => Promise<Content>} */
  read = async () => null;

  /** Takes over what a newer drawing of the view has in its place. @param {Deferred} fresh */
  update({ version, read }) {
    const changed = version !== this.version;
    Object.assign(this, { version, read });
    if (changed && this.drawings) this.draw();
  }

  async draw() {
    super.draw();
    const mine = ++this.drawings;
    this.ariaBusy = 'true';
    const content = await this.read().catch((error) =>
      notice('bad', `Not loaded: ${error.message} `, el('button', { type: 'button', class: 'button', onclick: () => this.draw() }, 'Try again')));
    if (mine !== this.drawings) return;
    patch(this, content);
    this.ariaBusy = null;
  }
}
customElements.define('deferred-content', Deferred);

/** Shows what read returns. A live update has it read again only with another version. @param {string} version @param {() => Promise<Content>} read */
export function deferred(version, read) {
  const element = Object.assign(new Deferred(), { version, read });
  element.append(quiet('Loading…'));
  return element;
}
