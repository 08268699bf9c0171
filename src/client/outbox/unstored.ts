import { SealstreamError } from '../../core/errors.js';
import type { Bytes } from '../../crypto/bytes.js';
import type { PairwisePost } from '../../store/jobs.js';
import type { RelayCall } from '../../transport/relay-server.js';
import type { Refusal } from '../../wire/posts.js';
import {
  type Address,
  FRUITLESS_ROUNDS,
  isObstacle,
  learnFromRefusal,
  noProgress,
  refusalError,
  route,
} from './addressing.js';
import { credentialFor } from './credential.js';
import type { CallWatcher } from './dispatcher.js';
import { encryptPost, isOvertaken, type Letter } from './encrypt.js';
import type { Postal } from './postal.js';

interface Try {
  /** Runs after the encryption, and before the post leaves. */
  readonly announce: () => Promise<void>;
  readonly watcher?: CallWatcher;
}

/**
 * Posts that have no place in the outbox: receipts and ephemeral messages. Each call of the result is one try, which
 * posts the same bytes unless they were refused or overtaken, and gives the number of devices addressed.
 */
export function unstoredPosts(
  postal: Postal,
  address: Address,
  payloads: readonly Bytes[],
  call: RelayCall,
): (attempt: Try) => Promise<number> {
  let unsent: readonly Letter[] | undefined;
  let encrypted: PairwisePost[] | undefined;

  async function encrypt(): Promise<PairwisePost[] | undefined> {
    const outcome = await postal.transact(async (tx) => {
      if (encrypted && !encrypted.some((post) => isOvertaken(tx, post))) return encrypted;
      const found = route(postal, tx, address);
      if (isObstacle(found)) return found;
      // A letter keeps its serial through every encryption, so nobody sees it twice.
      const letters = unsent ?? payloads.map((payload) => ({ serial: tx.nextSerial(), application: false, payload }));
      tx.afterCommit(() => (unsent = letters));
      const posts: PairwisePost[] = [];
      for (const [index, letter] of letters.entries())
        posts.push(await encryptPost(postal, tx, address, found, { repeats: encrypted?.[index], ...letter }));
      return posts;
    });
    if (outcome instanceof SealstreamError) throw outcome;
    return Array.isArray(outcome) ? outcome : void (await outcome(call));
  }

  return async ({ announce, watcher }) => {
    for (let round = 0; round < FRUITLESS_ROUNDS; round++) {
      call.signal.throwIfAborted();
      const posts = await encrypt();
      if (!posts?.[0]) continue;
      encrypted = posts;
      await announce();
      const credential = posts[0].sealedUntil === undefined ? undefined : await credentialFor(postal, address, call);
      const results = await postal.dispatcher.post(
        posts.map(({ post }) => post),
        { call, credential, watcher },
      );
      const refusal: Refusal | undefined = results.find(({ refused }) => refused)?.refused;
      if (!refusal) return posts[0].post.envelopes.length;
      if (!(await postal.transact((tx) => learnFromRefusal(postal, tx, address.accountId, refusal))))
        throw refusalError(refusal);
      unsent = unsent?.filter((_, index) => results[index]?.refused);
      encrypted = undefined;
    }
    throw noProgress();
  };
}
