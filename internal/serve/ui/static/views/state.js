// What a Curing or a Lifecycle remembers between its runs.
/** @import { Ref } from '../lib/types.js' */
import { viewer } from '../content/viewer.js';
import { get, post } from '../lib/api.js';
import { action } from '../lib/controls.js';
import { el } from '../lib/dom.js';
import { count, plural } from '../lib/format.js';
import { code, quiet, section, time } from '../lib/parts.js';
import { setParams } from '../lib/route.js';
import { table } from '../lib/table.js';

const firstKeys = 10;

/** Without a key, it forgets all. @param {Ref} owner @param {string} [key] */
const forget = (owner, key) => async () => {
  await post('reset', { refs: [owner], key, by: 'devtools' });
  return 'Forgotten';
};

/** @param {Ref} owner @param {URLSearchParams} params */
export async function remembered(owner, params) {
  const limit = Number(params.get('keys')) || firstKeys;
  /** @type {{keys: {key: string, value: unknown, updatedAt: string}[], total: number}} */
  const { keys, total } = await get([`${owner.kind.toLowerCase()}s`, owner.name, 'state'], { limit });
  if (total === 0) return null;
  const question = (/** @type {string} */ what) => `Forget ${what}? The next run begins without it. That cannot be undone.`;
  const more = keys.length < total;
  return section('State',
    table('State', keys, ({ key }) => key, [
      ['Key', ({ key }) => code(key)],
      ['Value', ({ key, value }) => viewer(JSON.stringify(value), { name: `${owner.name}-${key || 'state'}` }), 'wide'],
      ['Stored', ({ updatedAt }) => time(updatedAt)],
      ['Action', ({ key }) => action('Forget', forget(owner, key), { question: question(key ? `the state of ${key}` : 'this state') })],
    ]),
    total > 1 && el('div', { class: 'actions' },
      quiet(more && `The newest ${count(keys.length)} of `, plural(total, 'key')),
      more && el('button', { type: 'button', class: 'button', onclick: () => setParams({ keys: limit * 5 }) }, 'Show more'),
      action('Forget all', forget(owner), { question: question(`all that ${owner.name} remembers`) })));
}
