// The stream that says what has changed. It is read with fetch, as EventSource cannot send the token in a header.
import { call } from './api.js';

/** The server pings every 15 s, so a connection that is silent for this long is dead. */
const silence = 40000;

/** @param {(topics: string[]) => void} changed @param {AbortSignal} signal */
async function listen(changed, signal) {
  const dead = new AbortController();
  let watchdog = setTimeout(() => dead.abort(), silence);
  try {
    const { body } = await call(['changes'], {}, { signal: AbortSignal.any([signal, dead.signal]) });
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = '', chunk; (chunk = (await reader?.read())?.value) !== undefined; ) {
      clearTimeout(watchdog);
      watchdog = setTimeout(() => dead.abort(), silence);
      const lines = (rest + chunk).split('\n');
      rest = lines.pop() ?? '';
      for (const line of lines) if (line.startsWith('data:')) changed(JSON.parse(line.slice(5)).topics);
    }
  } finally {
    clearTimeout(watchdog);
  }
}

/**
 * Reports changes until the signal ends it. Each connection begins by naming every topic, so none is missed between two.
 * @param {(topics: string[]) => void} changed @param {() => void} lost @param {AbortSignal} signal
 */
export async function follow(changed, lost, signal) {
  while (!signal.aborted) {
    await listen(changed, signal).catch(() => {});
    if (signal.aborted) return;
    lost();
    await new Promise((resume) => setTimeout(resume, 1000));
  }
}
