// Calls to the server. docs/reference/http.md describes the routes.
/** @import { List, Step } from './types.js' */
/** @import { Params } from './route.js' */
import { query } from './route.js';
import { getToken, setToken } from './token.js';

const prefix = 'apis/leather/v1/';

/** A reply that is not a success. */
export class Refusal extends Error {
  /** @param {number} status @param {string} message @param {object} [body] */
  constructor(status, message, body = {}) {
    super(message);
    this.status = status;
    this.body = body;
  }
}

/** @param {string} path @param {string} token @param {RequestInit} [init] */
function send(path, token, init = {}) {
  const headers = { ...init.headers, ...(token && { Authorization: `Bearer ${token}` }) };
  return fetch(new URL(`../${path}`, location.href), { cache: 'no-store', ...init, headers }).catch((cause) => {
    throw new Error('the server does not answer', { cause });
  });
}

/** Keeps a token in the place of the present one only if the server knows it, and reports whether it does. @param {string} text */
export async function signIn(text) {
  // A header can carry nothing else, and a paste brings line ends along.
  const token = text.replace(/[^ -~]/g, '').trim();
  const { status } = await send(`${prefix}self`, token);
  if (status === 401 || status === 403) return false;
  setToken(token);
  return true;
}

/** Fetches a path below the server's root. @param {string} path @param {RequestInit} [init] */
export async function request(path, init = {}) {
  const response = await send(path, getToken(), init);
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event('unauthorized'));
  const body = await response.json().catch(() => ({}));
  throw new Refusal(response.status, body.message ?? body.error ?? `The server answered ${response.status}.`, body);
}

/** Parses JSON, and keeps the digits of a number too long for JavaScript, such as an id in a call. @param {string} text */
export function parse(text) {
  const raw = Reflect.get(JSON, 'rawJSON');
  if (!raw || !/\d{16}/.test(text)) return JSON.parse(text);
  /** @param {string} _ @param {unknown} value @param {{source: string}} [context] */
  const exact = (_, value, context) => (Number.isInteger(value) && !Number.isSafeInteger(value) ? raw(context?.source ?? String(value)) : value);
  return JSON.parse(text, exact);
}

/** @param {string[]} path @param {Params} [params] @param {RequestInit} [init] */
export const call = (path, params = {}, init = {}) => request(prefix + path.map(encodeURIComponent).join('/') + query(params), init);

/** @template T @param {string[]} path @param {Params} [params] @param {RequestInit} [init] @returns {Promise<T>} */
export const get = async (path, params, init) => parse(await (await call(path, params, init)).text());

/** @template T @param {string} verb @param {object} body @returns {Promise<T>} */
export const post = (verb, body) =>
  get(verb.split('/'), {}, { method: 'POST', headers: { 'Content-Type': 'application/json' }, body: JSON.stringify(body) });

/** Returns a field selector for the fields that have a value. @param {Params} fields */
export const selector = (fields) =>
  Object.entries(fields).filter(([, value]) => value).map(([name, value]) => `${name}=${String(value).replace(/[\\,=]/g, '\\$&')}`).join(',');

/** @template T @param {string} kinds @param {Params} [fields] @param {Params} [params] @returns {Promise<List<T>>} */
export const list = (kinds, fields = {}, params = {}) => get([kinds], { fieldSelector: selector(fields), ...params });

/** Turns "not found" into undefined, for what retention may have removed. @template T @param {Promise<T>} reply */
export const optional = (reply) =>
  reply.catch((error) => {
    if (error instanceof Refusal && error.status === 404) return undefined;
    throw error;
  });

/** @param {string} run @returns {Promise<Step[]>} */
export async function journal(run) {
  const text = await (await call(['runs', run, 'journal'])).text();
  return text.split('\n').filter(Boolean).map(parse);
}
