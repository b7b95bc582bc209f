// What the token may do. The server enforces that, and the page leaves out what it would refuse.
// A view needs the scope read, and a button admin, unless it says otherwise. So one that says nothing is never offered in vain.
/** @import { Ref } from './types.js' */

/** @typedef {'ask' | 'read' | 'approve' | 'admin'} Scope */
/** @typedef {Scope | 'any'} Need */
/** @typedef {{name?: string, scope: Scope, offered: Ref[]}} Caller */

/** It is unset until the server has said whose the token is. @type {Caller | undefined} */
export let caller;

/** @param {Caller} known */
export function setCaller(known) {
  caller = known;
}

/** Reports whether the token has a scope, or one that includes it. @param {Need} need */
export function may(need) {
  const scope = caller?.scope;
  return need === 'any' || scope === need || scope === 'admin' || (scope === 'approve' && need === 'read');
}
