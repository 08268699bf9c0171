import { SealstreamError } from '../../core/errors.js';
import type { OpenedEnvelope } from '../../protocol/envelopes.js';
import type { MailboxMessage } from '../../wire/mailbox.js';
import { noteChangedKey, rejectionOf } from '../pins.js';
import { arrivalOf } from './accept.js';
import { authenticate, NewIdentity } from './authenticate.js';
import { decrypt, type Decrypted } from './decrypt.js';
import { originOf, unseal, type Unsealed } from './ingest.js';
import type { ParkedMail } from './parked.js';
import { upgradeRequired } from './unknown-content.js';
import type { InboxDeps, Received } from './work.js';

const untrusted = (): SealstreamError =>
  new SealstreamError('UNTRUSTED_IDENTITY', 'An ephemeral message came under an identity that is not trusted');

function decryptOne(deps: InboxDeps, envelope: OpenedEnvelope): Promise<Decrypted> {
  const { accountId } = envelope.sender;
  return deps.withKeys([accountId], async (op) => {
    const contact = op.tables.contacts.get(accountId);
    if (contact?.changedKey && deps.config.identityPolicy === 'block') throw untrusted();
    const decrypted =
      rejectionOf(contact, envelope.certifiedKey) ?? (await decrypt(op, [envelope], 'ephemeral-in')).get(envelope)!;
    if (decrypted instanceof SealstreamError) throw decrypted;
    op.write((tx) => authenticate(deps, tx, envelope, decrypted));
    return decrypted;
  });
}

/** Decrypts an ephemeral message. Only its ratchet step is stored, and a failure asks for no resend. A blocked account's is not read. */
export async function readEphemeral(
  deps: InboxDeps,
  parked: ParkedMail,
  message: MailboxMessage,
): Promise<Received | undefined> {
  const call = deps.call();
  const [{ envelope }] = (await unseal(deps, [message])) as [Unsealed];
  if (envelope instanceof SealstreamError) throw envelope;
  if (deps.store.read().blocks.has(envelope.sender.accountId)) return undefined;

  const { payload } = await decryptOne(deps, envelope).catch(async (error: unknown) => {
    if (!(error instanceof NewIdentity)) throw error;
    const { accountId, name } = error.contact;
    await deps.store.write((tx) =>
      noteChangedKey(deps, tx, { ...error.contact, ...tx.contacts.get(accountId), name }, error.identityKey),
    );
    if (deps.config.identityPolicy === 'block') throw untrusted();
    // It may have overtaken mail that only the old sessions can open, so it does not move the pin by itself.
    await parked.trust(accountId, error.identityKey, call);
    return decryptOne(deps, envelope).catch((again: unknown) => {
      throw again instanceof NewIdentity ? untrusted() : again;
    });
  });
  if (!payload) throw upgradeRequired('It was ephemeral, and is dropped', message.messageId);
  return { arrival: arrivalOf(originOf({ message, envelope }), payload), ...payload };
}
