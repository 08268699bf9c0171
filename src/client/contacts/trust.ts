import { firstUnlessAborted } from '../../core/abort.js';
import { openEnvelope } from '../../crypto/envelopes.js';
import type { RelayCall } from '../../transport/relay-server.js';
import type { MailboxMessage } from '../../wire/mailbox.js';
import type { Context } from '../context.js';
import { ingest } from '../inbox/ingest.js';
import { repin } from './pins.js';

/** Enough for a full mailbox. It only keeps a hostile Relay from leading us on for ever. */
const MAX_PAGES = 10_000;

/** Takes in the contact's mail that is still on the Relay. Nothing is acknowledged, and other mail is left alone. */
async function collectMail(context: Context, accountId: string, { signal }: RelayCall): Promise<void> {
  const isTheirs = (message: MailboxMessage): Promise<boolean> =>
    openEnvelope(context.local, context.certificates, message).then(
      ({ sender }) => sender.accountId === accountId,
      () => false,
    );

  let cursor: string | undefined;
  for (let pages = 0; context.pull && pages < MAX_PAGES; pages++) {
    const { messages, nextCursor, retainedWork } = await firstUnlessAborted(context.pull(cursor), signal);
    await context.transact(async (tx) => {
      for (const message of messages) if (await isTheirs(message)) await ingest(context, tx, message);
    });
    if (nextCursor === undefined || nextCursor === cursor || retainedWork === false) return;
    cursor = nextCursor;
  }
}

/** Moves a contact's pin to `key`, once the mail that only the old sessions can open has been read. */
export async function trustChangedKey(
  context: Context,
  accountId: string,
  key: string,
  call: RelayCall,
): Promise<void> {
  await collectMail(context, accountId, call);
  await context.transact(async (tx) => {
    if (tx.contacts.get(accountId)?.changedKey !== key) return;
    tx.contacts.update(accountId, { changedKey: undefined });
    // The first message under the new key moves the pin, so all before it are read under the old one.
    for (const message of tx.parked.take(accountId)) await ingest(context, tx, message, key);
    const contact = tx.contacts.get(accountId);
    if (contact?.identityKey !== key && !contact?.changedKey) repin(context, tx, accountId, key);
  });
}
