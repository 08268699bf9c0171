import { hasCode, withDetails } from '../../core/errors.js';
import { invalidEnvelope, isRetryRequest, readRetryRequest } from '../../crypto/ciphertext.js';
import { type OpenedEnvelope, openEnvelope } from '../../crypto/envelopes.js';
import type { MailboxMessage } from '../../wire/mailbox.js';
import type { Context, Tx } from '../context.js';
import { PARKED_PER_CONTACT } from '../limits.js';
import { answerRetryRequest } from '../retries/answer.js';
import { requestRetry } from '../retries/request.js';
import { accept, type Intake, intakeOf } from './accept.js';
import { decrypt } from './decrypt.js';
import { envelopeKey } from './work.js';

interface Ingesting {
  /** The message's envelope, if it is open already. */
  readonly opened?: OpenedEnvelope;
  /** A new identity key that the app has just trusted. */
  readonly trustedKey?: string;
}

const PARKED_IN_ALL = 10 * PARKED_PER_CONTACT;

/** Past the caps the message is only left on the Relay, and is pulled again once its sender is trusted. */
function park(tx: Tx, { sender, serial }: OpenedEnvelope, message: MailboxMessage): Intake {
  const hasRoom = tx.parked.count(sender.accountId) < PARKED_PER_CONTACT && tx.parked.total() < PARKED_IN_ALL;
  if (hasRoom) tx.parked.add(sender.accountId, envelopeKey(sender, serial), message);
  return { parked: true };
}

async function take(
  context: Context,
  tx: Tx,
  message: MailboxMessage,
  { opened, trustedKey }: Ingesting,
): Promise<Intake> {
  const envelope = opened ?? (await openEnvelope(context.local, context.certificates, message));
  const { sender, serial, ciphertext, certifiedKey } = envelope;
  // A group's shared post comes back to its sender too.
  if (sender.accountId === context.self.accountId && sender.deviceId === context.self.deviceId) return {};

  const key = envelopeKey(sender, serial);
  const marker = tx.inbox.marker(key);
  if (marker) return intakeOf(context, tx, marker.message, marker.seq);

  const contact = tx.contacts.get(sender.accountId);
  const isBlocked = context.config.identityPolicy === 'block' && (contact?.changedKey ?? trustedKey) !== trustedKey;
  if (isBlocked) return park(tx, envelope, message);

  if (isRetryRequest(ciphertext)) {
    // Under a key that is not the pin, it may still come from a contact who reinstalled. It gets no resend.
    const isPinned = !certifiedKey || certifiedKey === contact?.identityKey;
    const request = readRetryRequest(ciphertext);
    if (request.deviceId !== context.self.deviceId) throw invalidEnvelope('it asks another device for a resend');
    answerRetryRequest(context, tx, sender, isPinned ? request : { ...request, ratchetKey: undefined }, isPinned);
    tx.inbox.mark(key, tx.stamp);
    return {};
  }

  try {
    const decrypted = await decrypt(context, tx, envelope, { ephemeral: false, trustedKey });
    return decrypted === 'untrusted'
      ? park(tx, envelope, message)
      : await accept(context, tx, message, envelope, decrypted);
  } catch (error) {
    if (!hasCode(error, 'DECRYPTION_FAILED')) throw error;
    requestRetry(context, tx, envelope, message.messageId);
    tx.inbox.mark(key, tx.stamp);
    return {};
  }
}

/**
 * Takes one durable envelope into the store. A decryption cannot be repeated, so its ratchet step, its marker and its
 * plaintext are committed together. Only a failure of the store is thrown.
 */
export async function ingest(context: Context, tx: Tx, message: MailboxMessage, how: Ingesting = {}): Promise<Intake> {
  try {
    return await take(context, tx, message, how);
  } catch (error) {
    if (!hasCode(error, 'INVALID_ENVELOPE', 'IDENTITY_REJECTED')) throw error;
    if (error.code === 'IDENTITY_REJECTED') {
      // Parked mail comes from the Relay once more. Its serial is a stranger's word, so the marker is by the Relay's id.
      const key = `rejected.${message.messageId}`;
      if (tx.inbox.marker(key)) return {};
      tx.inbox.mark(key, tx.stamp);
    }
    tx.afterCommit(() => context.report(withDetails(error, { messageId: message.messageId })));
    return {};
  }
}
