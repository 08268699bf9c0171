import { from, lastValueFrom, map } from 'rxjs';
import type { Encrypted } from '../../crypto/offload/tasks.js';
import type { Job } from '../../store/jobs.js';
import { POSTS_PER_REQUEST } from '../../wire/limits.js';
import type { Tx } from '../context.js';
import { isObstacle, route } from './addressing.js';
import { REQUEST_SIZE } from './dispatcher.js';
import { type Letter, plaintextOf, postOf } from './encrypt.js';
import { addressOf, keepPost, letterOf } from './job-posts.js';
import type { Postal } from './postal.js';

/** Gives jobs the posts that were made for them, unless one of their sessions has moved on meanwhile. */
export type Adoption = (tx: Tx) => void;

/** The messages that could fill a lane's next request, up to the first job that needs more than encrypting. */
function nextLetters(postal: Postal, tx: Tx, lane: string): { job: Job; letter: Letter }[] {
  const next: { job: Job; letter: Letter }[] = [];
  let size = 0;
  for (const job of tx.jobs.first(lane, POSTS_PER_REQUEST, POSTS_PER_REQUEST).jobs) {
    const letter = job.kind === 'direct' && !job.outgoing && size < REQUEST_SIZE && letterOf(postal, tx, job);
    if (!letter) break;
    size += letter.payload.length;
    next.push({ job, letter });
  }
  return next;
}

/**
 * Has another thread encrypt what waits behind a full request, while this one commits and posts that.
 * It works on copies of the sessions, and no ciphertext of it is kept unless the ratchet steps are kept with it.
 * It reads `tx` before it first waits.
 */
export async function encryptAhead(postal: Postal, tx: Tx, lane: string): Promise<Adoption | undefined> {
  const { offload, self } = postal;
  const next = offload ? nextLetters(postal, tx, lane) : [];
  if (!offload || !next[0]) return undefined;
  const address = addressOf(next[0].job);
  const found = route(postal, tx, address);
  if (isObstacle(found)) return undefined;

  const { accountId, identityKey } = found.contact;
  const before = found.devices.flatMap(({ deviceId }) => tx.sessions.copy({ accountId, deviceId }) ?? []);
  const items = next.map(({ letter }) => ({
    serial: letter.serial,
    application: letter.application,
    plaintext: plaintextOf(postal, address, letter),
  }));
  const task = { sessions: before, identityKey, certificate: found.seal?.certificate, now: tx.now, items };

  const adoptionOf =
    ({ envelopes, sessions }: Encrypted): Adoption =>
    (later) => {
      if (!later.sessions.advance(before, sessions)) return;
      next.forEach(({ job, letter }, index) => {
        if (later.jobs.has(job))
          keepPost(later, job, found, postOf(later, address, found, letter, envelopes[index] ?? []));
      });
    };
  return postal.runtime.hold(
    lastValueFrom(from(offload('encrypt', self, task)).pipe(map(adoptionOf)), { defaultValue: undefined }),
  );
}
