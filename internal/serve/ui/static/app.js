// The entry point: connects to the server, and has the page drawn whenever the address or what it shows has changed.
/** @import { ServerStatus } from './lib/types.js' */
import { get, Refusal, request, signIn } from './lib/api.js';
import { toast } from './lib/controls.js';
import { byId } from './lib/dom.js';
import { setUpFind, showWords } from './lib/find.js';
import { follow } from './lib/live.js';
import { setUpPlaces } from './lib/place.js';
import { current } from './lib/route.js';
import { caller, may, setCaller } from './lib/scope.js';
import { askForToken, closeTokenPrompt, countWaiting, markSection, setUpShell, showConnection, showScope } from './lib/shell.js';
import { getToken, takeToken } from './lib/token.js';
import { draw, isDrawn } from './page.js';
import { canOpen, viewOf } from './views/index.js';
import { replay } from './views/replay.js';

/** Times such as "5m ago" and the charts' periods move on with no change on the server. */
const staleAfter = 30000;

let replaying = false;
let connection = new AbortController();

const view = () => (replaying ? { draw: replay, topics: [] } : viewOf(current()));

const refreshIfConnected = () => connection.signal.aborted || refresh();

/** @param {'link' | 'control' | 'change'} cause */
async function show(cause) {
  if (await draw(view(), cause)) setTimeout(refreshIfConnected, 2000);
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

const refresh = paced(() => asked.then(() => show('change')), () => view().rest ?? 300);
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

/** A token that cannot read is told of no changes, so it only asks whether the server is there. @param {AbortSignal} signal */
async function pollServer(signal) {
  while (!signal.aborted) {
    showConnection((await get(['self']).catch(() => null)) ? 'Live' : 'Offline');
    await new Promise((resume) => setTimeout(resume, 5000));
  }
}

/** A token that cannot read is told nothing of the server. @returns {Promise<ServerStatus>} */
async function serverStatus() {
  try {
    return await (await request('status')).json();
  } catch (error) {
    if (error instanceof Refusal && error.status === 403) return { version: '' };
    throw error;
  }
}

/** A token from a link or the prompt that the server is yet to judge. @type {string | null} */
let offered = takeToken();

/** Tries the token on offer. If it is refused, the one in use stays. */
async function tryOffered() {
  if (offered === null) return;
  const accepted = await signIn(offered);
  offered = null;
  if (accepted) return;
  if (getToken()) toast('The server refused the new token, so the one that you had is kept.', true);
  else askForToken(true);
}

/** @param {string} token */
function offer(token) {
  offered = token;
  connect();
}

async function connect() {
  connection.abort();
  const { signal } = (connection = new AbortController());
  try {
    await tryOffered();
    const status = await serverStatus();
    replaying = Boolean(status.replay_mode || status.replay_live_mode);
    setCaller(replaying ? { scope: 'admin', offered: [] } : await get(['self']));
    byId('version').textContent = status.version;
  } catch {
    if (signal.aborted) return;
    showConnection('Offline');
    setTimeout(() => signal.aborted || connect(), 1000);
    return;
  }
  closeTokenPrompt();
  showScope(canOpen);
  byId('sections').hidden = replaying;
  byId('find').hidden = replaying || !canOpen('search');
  if (isDrawn()) refresh();
  else navigate();
  if (signal.aborted || document.hidden) return;
  if (replaying) pollRecording(signal);
  else if (may('read')) follow(changed, () => showConnection('Offline'), signal);
  else pollServer(signal);
}

function navigate() {
  if (!caller) return;
  markSection(current().path[0] ?? '');
  showWords();
  asked = show('link');
}

addEventListener('hashchange', () => {
  const token = takeToken();
  if (token === null) navigate();
  else offer(token);
});
addEventListener('redraw', () => (asked = show('control')));
addEventListener('resize', () => document.querySelector('.graph') && refresh());
addEventListener('unauthorized', () => {
  connection.abort();
  askForToken(Boolean(getToken()));
});
// A browser allows six connections to one server, so a tab that is out of sight gives up its stream.
document.addEventListener('visibilitychange', () => {
  if (document.hidden) connection.abort();
  else connect();
});

setInterval(() => isDrawn() && refreshIfConnected(), staleAfter);

setUpShell(offer);
setUpFind();
setUpPlaces();
connect();
