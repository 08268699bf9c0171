import { hasCode, SealstreamError, withDetails } from '../../core/errors.js';
import { CIPHERTEXT } from '../../engine/engine.js';
import type { OpenedEnvelope } from '../../protocol/envelopes.js';
import { illFormedCiphertext, invalidEnvelope } from '../../protocol/errors.js';
import { envelopeKey } from '../../protocol/ids.js';
import type { Tables } from '../../store/tables.js';
import type { MailboxMessage } from '../../wire/mailbox.js';
import type { Tx } from '../client-store.js';
import { PARKED_IN_ALL, PARKED_PER_CONTACT } from '../limits.js';
import { noteChangedKey, rejectionOf, repin } from '../pins.js';
import { accept, type Ingested, type Origin, repeatOf } from './accept.js';
import { authenticate, NewIdentity } from './authenticate.js';
import { decrypt, type Decrypted } from './decrypt.js';
import { keepUnknown } from './unknown-content.js';
import type { InboxDeps } from './work.js';

export interface Unsealed<Envelope = OpenedEnvelope | SealstreamError> {
  readonly message: MailboxMessage;
  readonly envelope: Envelope;
}

type Opened = Unsealed<OpenedEnvelope>;
const isOpened = (mail: Unsealed): mail is Opened => !(mail.envelope instanceof SealstreamError);

export async function unseal({ envelopes, runtime }: InboxDeps, batch: readonly MailboxMessage[]): Promise<Unsealed[]> {
  const opened = await runtime.hold(envelopes.open(batch));
  return opened.map((envelope, index) => ({ message: batch[index] as MailboxMessage, envelope }));
}

export function originOf({ message: { messageId, enqueuedAt }, envelope: { sender, certifiedKey } }: Opened): Origin {
  return { relayId: messageId, sender, sealed: certifiedKey !== undefined, enqueuedAt };
}

/**
 * Decrypts a batch, and commits its ratchet steps, markers and plaintexts together, since a decryption cannot be
 * repeated. If anything is amiss, none of that is kept, and the batch is halved until the envelope at fault is alone.
 * `trustedKey` is a new identity key that the app has just trusted. It never rejects.
 */
export async function ingest(deps: InboxDeps, batch: readonly Unsealed[], trustedKey?: string): Promise<Ingested[]> {
  const [first] = batch;
  if (!first) return [];
  try {
    return await ingestTogether(deps, batch, trustedKey);
  } catch (error) {
    if (batch.length === 1) return recover(deps, first, error, trustedKey).catch((failure: unknown) => [{ failure }]);
    const half = batch.length >> 1;
    const earlier = await ingest(deps, batch.slice(0, half), trustedKey);
    return earlier.concat(await ingest(deps, batch.slice(half), trustedKey));
  }
}

function ingestTogether(deps: InboxDeps, batch: readonly Unsealed[], trustedKey?: string): Promise<Ingested[]> {
  const senders = batch.filter(isOpened).map(({ envelope }) => envelope.sender.accountId);
  return deps.withKeys(senders, async (op) => {
    const screened = batch.map((mail) => screen(deps, op.tables, mail, trustedKey));
    const ciphertexts = screened.flatMap((mail) => (typeof mail === 'function' ? [] : mail.envelope));
    const decrypted = await decrypt(op, ciphertexts, 'durable');
    const ingested: Ingested[] = [];
    op.write((tx) => {
      for (const mail of screened)
        ingested.push(typeof mail === 'function' ? mail(tx) : commit(deps, tx, mail, decrypted.get(mail.envelope)!));
    });
    return ingested;
  });
}

/** Gives the mail back if it is to be decrypted, and otherwise the write that deals with it. */
function screen(deps: InboxDeps, tables: Tables, mail: Unsealed, trustedKey?: string): Opened | ((tx: Tx) => Ingested) {
  const { self, config } = deps;
  if (!isOpened(mail)) return (tx) => refuse(deps, tx, mail, mail.envelope);
  const { sender, serial, ciphertext, certifiedKey } = mail.envelope;
  // A group's shared post comes back to its sender too.
  if (sender.accountId === self.accountId && sender.deviceId === self.deviceId) return () => ({});

  const marker = tables.inbox.marker(envelopeKey(sender, serial));
  if (marker) return (tx) => repeatOf(deps, tx, marker.seq, marker.message);
  const contact = tables.contacts.get(sender.accountId);
  const isBlocked = config.identityPolicy === 'block' && (contact?.changedKey ?? trustedKey) !== trustedKey;
  if (isBlocked) return (tx) => park(tx, mail);
  if (ciphertext.type === CIPHERTEXT.retryRequest) return (tx) => takeRetryRequest(deps, tx, mail);
  const rejection = rejectionOf(contact, certifiedKey);
  return rejection ? (tx) => refuse(deps, tx, mail, rejection) : mail;
}

function commit(deps: InboxDeps, tx: Tx, mail: Opened, decrypted: Decrypted | SealstreamError): Ingested {
  if (decrypted instanceof SealstreamError) return refuse(deps, tx, mail, decrypted);
  const { sender, serial } = mail.envelope;
  const { fields, payload, plaintext, groupId } = decrypted;
  authenticate(deps, tx, mail.envelope, decrypted);
  if (fields && payload) return accept(deps, tx, envelopeKey(sender, serial), originOf(mail), fields, payload);
  keepUnknown(deps, tx, { ...originOf(mail), serial, groupId }, plaintext);
  return {};
}

/** Deals with the one envelope whose decryption was discarded. */
async function recover(deps: InboxDeps, mail: Unsealed, error: unknown, trustedKey?: string): Promise<Ingested[]> {
  if (!(error instanceof NewIdentity)) return [await deps.store.write((tx) => refuse(deps, tx, mail, error))];
  const { contact, identityKey } = error;
  const isTrusted = identityKey === trustedKey || deps.config.identityPolicy === 'trust-and-report';
  await deps.withKeys([contact.accountId], (op) =>
    op.write((tx) => {
      const latest = { ...contact, ...tx.contacts.get(contact.accountId), name: contact.name };
      if (identityKey !== trustedKey) noteChangedKey(deps, tx, latest, identityKey);
      return isTrusted ? repin(deps, tx, contact.accountId, identityKey) : park(tx, mail as Opened);
    }),
  );
  return isTrusted ? ingest(deps, [mail], trustedKey) : [{ parked: true }];
}

/** Reports an envelope that is at fault, which is then done. Any other error, such as the store's, is thrown again. */
function refuse({ handlers, report }: InboxDeps, tx: Tx, mail: Unsealed, error: unknown): Ingested {
  const { messageId } = mail.message;
  if (hasCode(error, 'DECRYPTION_FAILED') && isOpened(mail)) {
    handlers.onUndecryptable?.(tx, mail.envelope, messageId);
    tx.inbox.mark(envelopeKey(mail.envelope.sender, mail.envelope.serial), tx.stamp);
    return {};
  }
  if (!hasCode(error, 'INVALID_ENVELOPE', 'IDENTITY_REJECTED')) throw error;
  if (error.code === 'IDENTITY_REJECTED') {
    // Parked mail comes from the Relay once more. Its serial is a stranger's word, so the marker is by the Relay's id.
    if (tx.inbox.marker(`rejected.${messageId}`)) return {};
    tx.inbox.mark(`rejected.${messageId}`, tx.stamp);
  }
  tx.afterCommit(() => report(withDetails(error, { messageId })));
  return {};
}

function takeRetryRequest(deps: InboxDeps, tx: Tx, mail: Opened): Ingested {
  const { sender, serial, ciphertext } = mail.envelope;
  const request = deps.engine.readRetryRequest(ciphertext.bytes);
  if (!request) return refuse(deps, tx, mail, illFormedCiphertext());
  if (request.deviceId !== deps.self.deviceId)
    return refuse(deps, tx, mail, invalidEnvelope('it asks another device for a resend'));
  deps.handlers.onRetryRequest?.(tx, mail.envelope, request);
  tx.inbox.mark(envelopeKey(sender, serial), tx.stamp);
  return {};
}

/** Past the caps the message is only left on the Relay, and is pulled again once its sender is trusted. */
function park({ parked }: Tx, { message, envelope: { sender, serial } }: Opened): Ingested {
  const hasRoom = parked.count(sender.accountId) < PARKED_PER_CONTACT && parked.total() < PARKED_IN_ALL;
  if (hasRoom) parked.add(sender.accountId, envelopeKey(sender, serial), message);
  return { parked: true };
}
