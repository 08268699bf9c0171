import { firstUnlessAborted } from '../../core/abort.js';
import { openEnvelope } from '../../crypto/envelopes.js';
import type { Contact } from '../../store/contacts.js';
import type { RelayCall } from '../../transport/relay-server.js';
import type { MailboxMessage } from '../../wire/mailbox.js';
import type { Context, Tx } from '../context.js';
import { ingest } from '../inbox/ingest.js';
import { repin } from './pins.js';

/** Enough for a full mailbox. It only keeps a hostile Relay from leading us on for ever. */
const MAX_PAGES = 10_000;

/**
 * Moves a contact's pin to `key`, once the mail that only the old sessions can open has been read: first what is
 * parked, then what is still on the Relay. The first message under the new key moves the pin, and ends the search.
 * Nothing is acknowledged here, and other mail is left alone.
 */
export async function trustChangedKey(
  context: Context,
  accountId: string,
  key: string,
  { signal }: RelayCall,
): Promise<void> {
  const isWaiting = (tx: Tx): boolean => tx.contacts.get(accountId)?.changedKey === key;
  const isTheirs = (message: MailboxMessage): Promise<boolean> =>
    openEnvelope(context.local, context.certificates, message).then(
      ({ sender }) => sender.accountId === accountId,
      () => false,
    );

  /** Gives whether the pin has still to move. */
  async function read(tx: Tx, page: readonly MailboxMessage[] = []): Promise<boolean> {
    if (!isWaiting(tx)) return false;
    for (const message of tx.parked.take(accountId)) await ingest(context, tx, message, { trustedKey: key });
    for (const message of page) if (await isTheirs(message)) await ingest(context, tx, message, { trustedKey: key });
    return isWaiting(tx);
  }

  let goesOn = await context.transact(read);
  let cursor: string | undefined;
  for (let pages = 0; goesOn && context.pull && pages < MAX_PAGES; pages++) {
    const { messages, nextCursor, retainedWork } = await firstUnlessAborted(context.pull(cursor), signal);
    const isLast = nextCursor === undefined || nextCursor === cursor || retainedWork === false;
    goesOn = (await context.transact((tx) => read(tx, messages))) && !isLast;
    cursor = nextCursor;
  }
  await context.transact(async (tx) => (await read(tx)) && repin(context, tx, accountId, key));
}

/** Keeps the pin, and takes in the parked mail. What came under the refused key is reported, and so is done. */
export async function rejectChangedKey(context: Context, tx: Tx, contact: Contact, key: string): Promise<void> {
  const { accountId, identityKey, devices, rejectedKeys = [] } = contact;
  tx.contacts.set({
    ...contact,
    changedKey: undefined,
    rejectedKeys: [...rejectedKeys, key],
    // If the pin itself is refused, no send may use its sessions. Without devices, each asks the Relay first.
    devices: key === identityKey ? undefined : devices,
  });
  for (const message of tx.parked.take(accountId)) await ingest(context, tx, message);
  tx.afterCommit(() => context.facts.identityTrusted$.next());
}
