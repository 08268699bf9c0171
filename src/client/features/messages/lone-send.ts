import { equalBytes } from '@noble/ciphers/utils.js';
import type { Send } from '../../../store/sends.js';
import type { Tx } from '../../client-store.js';
import type { OutboxDeps } from '../../outbox/deps.js';
import { encryptPosts } from '../../outbox/encrypt.js';
import { storePost } from '../../outbox/pairwise.js';
import { isBlocked, routeTo } from '../../outbox/routes.js';
import { presenceFor } from './admit.js';
import { type Draft, queueOf, writeDraft } from './draft.js';

/** Whether nothing but its own encryption stands between this draft and the Relay. */
export function isLone({ self, store, events, outage }: OutboxDeps, { to, pointers }: Draft): boolean {
  const isDirect = 'account' in to && to.accountId !== self.accountId && !pointers;
  return isDirect && events.isActive$.value && !outage.isOn && !store.read().jobs.isLongerThan(queueOf(to), 0);
}

/**
 * Admits a lone send with its ciphertext, which saves it one synced commit. If it cannot be encrypted yet, or is admitted
 * in another form than was encrypted, its queue encrypts it as usual.
 */
export async function admitEncrypted<T>(
  deps: OutboxDeps,
  draft: Draft,
  admit: (tx: Tx, draft: Draft) => T,
): Promise<T> {
  const { self, store, withKeys } = deps;
  const { account: name, accountId } = draft.to as Extract<Send['to'], { account: string }>;
  const destination = { accountId, name, channel: 'durable' } as const;
  let result!: T;

  await withKeys([accountId], async (op) => {
    const route = routeTo(deps, op, destination);
    if (isBlocked(route) || op.tables.sends.find(draft.clientMessageId))
      return op.write((tx) => (result = admit(tx, draft)));

    const serial = store.nextSerial();
    const { payload } = writeDraft(self, draft, undefined, presenceFor(deps, op.tables)(draft.to));
    const content = { serial, payload, application: true, wakes: true, relayReceiptFor: serial };
    const [post] = await encryptPosts(deps, op, destination, route, [content]);
    op.write((tx) => {
      result = admit(tx, { ...draft, serial });
      const [[job], stored] = [tx.jobs.of(serial), tx.sends.payload(serial)];
      if (job && post && stored && equalBytes(stored, payload)) storePost(deps, tx, job, route, post);
    });
  });
  return result;
}
