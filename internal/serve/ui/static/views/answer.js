// What a run has answered.
/** @import { Artifact, Run } from '../lib/types.js' */
import { deferred } from '../content/deferred.js';
import { bytesOf } from '../content/files.js';
import { viewer } from '../content/viewer.js';
import { call, get, optional } from '../lib/api.js';
import { nameOf, quiet, section } from '../lib/parts.js';

/** A step may make a file that is no text, of which the artifact's JSON has only scraps. @param {Artifact} artifact */
export function artifactViewer(artifact) {
  const name = `${artifact.curing}-${nameOf(artifact)}`;
  if (!/[\0\ufffd]/.test(artifact.content)) return viewer(artifact.content, { name }) ?? quiet('It is empty.');
  return deferred(name, async () => {
    const reply = await call(['artifacts', nameOf(artifact), 'content']);
    const original = await reply.blob();
    // In the JSON, each byte that is not UTF-8 has become three.
    const isText = !artifact.content.includes('\0') && original.size === new Blob([artifact.content]).size;
    return viewer(isText ? artifact.content : await bytesOf(original), { name });
  });
}

/** Shows a run's artifact or, if none is kept, its last reply. @param {Run} run @param {string} [reply] */
export async function answerOf(run, reply) {
  /** @type {Artifact | undefined} */
  const artifact = run.artifact ? await optional(get(['artifacts', run.artifact])) : undefined;
  const shown = artifact ? artifactViewer(artifact) : viewer(reply, { name: `${run.agent}-${nameOf(run)}` });
  return shown && section('Answer', shown);
}
