// The entry point: draws the view that the address names, and again whenever what it shows has changed.
/** @import { ServerStatus } from './lib/types.js' */
import { Refusal, request } from './lib/api.js';
import { byId, update } from './lib/dom.js';
import { follow } from './lib/live.js';
import { empty, heading } from './lib/parts.js';
import { current } from './lib/route.js';
import { askForToken, closeTokenPrompt, countWaiting, markSection, setUpShell, showConnection } from './lib/shell.js';
import { takeToken } from './lib/token.js';
import { viewOf } from './views/index.js';
import { replay } from './views/replay.js';

const container = byId('view');
let replaying = false;
let connection = new AbortController();
/** Counts drawings, so that a slow one does not cover a later one. */
let drawings = 0;
/** The path whose view is on the page. @type {string | undefined} */
let drawn;

const view = () => (replaying ? { draw: replay, topics: [] } : viewOf(current()));

/** @param {unknown} error */
function failure(error) {
  if (error instanceof Refusal && error.status === 404) return [heading('Not found'), empty('It is gone, or never was', error.message)];
  if (error instanceof Refusal) return [heading('Refused'), empty(`The server answered ${error.status}`, error.message)];
  return [heading('Not loaded'), empty('This page could not be loaded', `${error}. It loads by itself once the server answers.`, 'leather serve --api')];
}

/** @param {'link' | 'control' | 'change'} cause */
async function draw(cause) {
  const [mine, route] = [++drawings, current()];
  const path = route.path.join('/');
  container.ariaBusy = String(path !== drawn);
  const content = await view().draw(route).catch((error) => {
    const unreachable = !(error instanceof Refusal) || error.status > 500;
    if (unreachable && mine === drawings) setTimeout(() => connection.signal.aborted || refresh(), 2000);
    // What is on the page is worth more than an error, while the server is away.
    return unreachable && path === drawn ? undefined : failure(error);
  });
  if (mine !== drawings || !content) return;
  container.ariaBusy = 'false';
  const arrived = path !== drawn;
  if (arrived) container.replaceChildren();
  // A row outstays a live update, but not a new filter.
  if (cause !== 'change') for (const row of container.querySelectorAll('[data-linger]')) row.removeAttribute('data-linger');
  update(container, content);
  document.title = `${container.querySelector('h1')?.textContent} · leather`;
  if (cause === 'link') for (const form of container.querySelectorAll('form')) form.reset();
  if (arrived && drawn !== undefined) byId('main').focus({ preventScroll: true });
  if (arrived || cause === 'link') scrollTo(0, 0);
  if (arrived) centre(container.querySelector('.graph [aria-current]'));
  if (arrived || cause !== 'change') container.querySelector('[aria-current=step]')?.scrollIntoView({ block: 'nearest' });
  drawn = path;
}

/** Scrolls a graph sideways to one of its nodes. @param {HTMLElement | null} node */
function centre(node) {
  node?.parentElement?.scrollTo(node.offsetLeft - (node.parentElement.clientWidth - node.offsetWidth) / 2, 0);
}

/** The drawing that the user asked for. A live update waits for it. */
let asked = Promise.resolve();

/**
 * Returns a function that has work done soon, once however often it is called meanwhile.
 * It rests for longer after slow work, so that an open page is never much of the server's load.
 * @param {() => Promise<void>} work @param {() => number} rest
 */
function paced(work, rest) {
  let [due, running] = [false, false];
  return async () => {
    due = true;
    if (running) return;
    for (running = true; due; ) {
      due = false;
      const began = performance.now();
      await work().catch(() => {}); // the stream reports a lost server
      await new Promise((resume) => setTimeout(resume, Math.max(rest(), 2 * (performance.now() - began))));
    }
    running = false;
  };
}

const refresh = paced(() => asked.then(() => draw('change')), () => view().rest ?? 300);
const recount = paced(countWaiting, () => 1000);

/** @param {string[]} topics */
function changed(topics) {
  showConnection('Live');
  if (topics.some((topic) => view().topics.includes(topic))) refresh();
  if (topics.includes('approvals') || topics.includes('queues')) recount();
}

/** @param {AbortSignal} signal */
async function pollRecording(signal) {
  while (!signal.aborted) {
    showConnection((await request('status').catch(() => null)) ? 'Replay' : 'Offline');
    refresh();
    await new Promise((resume) => setTimeout(resume, 500));
  }
}

async function connect() {
  connection.abort();
  const { signal } = (connection = new AbortController());
  try {
    /** @type {ServerStatus} */
    const status = await (await request('status')).json();
    replaying = Boolean(status.replay_mode || status.replay_live_mode);
    // On loopback /status needs no token, so it proves none.
    if (!replaying) await request('apis');
    byId('version').textContent = status.version;
  } catch {
    if (signal.aborted) return;
    showConnection('Offline');
    setTimeout(() => signal.aborted || connect(), 1000);
    return;
  }
  closeTokenPrompt();
  byId('sections').hidden = replaying;
  if (drawn === current().path.join('/')) refresh();
  else navigate();
  if (signal.aborted || document.hidden) return;
  if (replaying) pollRecording(signal);
  else follow(changed, () => showConnection('Offline'), signal);
}

function navigate() {
  markSection(current().path[0] ?? '');
  asked = draw('link');
}

addEventListener('hashchange', () => (takeToken() ? connect() : navigate()));
addEventListener('redraw', () => (asked = draw('control')));
addEventListener('resize', () => container.querySelector('.graph') && refresh());
addEventListener('unauthorized', () => {
  connection.abort();
  askForToken();
});
// A browser allows six connections to one server, so a tab that is out of sight gives up its stream.
document.addEventListener('visibilitychange', () => {
  if (document.hidden) connection.abort();
  else connect();
});

takeToken();
setUpShell(connect);
connect();
