import { SealstreamError } from '../../core/errors.js';
import { invalidEnvelope } from '../../crypto/ciphertext.js';
import { openEnvelope } from '../../crypto/envelopes.js';
import { messageIdOf } from '../../crypto/labels.js';
import type { MailboxMessage } from '../../wire/mailbox.js';
import type { DecryptedEnvelope } from '../api.js';
import type { Context, Tx } from '../context.js';
import { decrypt } from './decrypt.js';
import { envelopeOf } from './work.js';

async function read(context: Context, tx: Tx, message: MailboxMessage): Promise<DecryptedEnvelope | SealstreamError> {
  const envelope = await openEnvelope(context.local, context.certificates, message);
  const { sender } = envelope;
  const isBlocked = tx.contacts.get(sender.accountId)?.changedKey && context.config.identityPolicy === 'block';
  const decrypted = isBlocked ? 'untrusted' : await decrypt(context, tx, envelope, { ephemeral: true });
  if (decrypted === 'untrusted')
    return new SealstreamError('UNTRUSTED_IDENTITY', 'An ephemeral message came under an identity that is not trusted');

  const { content, body, senderName } = decrypted;
  if (content.kind !== 'message') return invalidEnvelope('its content cannot be ephemeral');
  if (content.group && !tx.groups.get(content.group.groupId)?.members[sender.accountId]) {
    return new SealstreamError('NOT_A_MEMBER', 'An ephemeral group message was refused: its sender is not a member');
  }
  const arrival = {
    id: messageIdOf(sender, content.clientMessageId, content.tag),
    relayId: message.messageId,
    sender: { ...sender, account: senderName },
    sealed: envelope.certifiedKey !== undefined,
    enqueuedAt: message.enqueuedAt,
  };
  return envelopeOf(context.self.accountId, arrival, { content, body });
}

/** Decrypts an ephemeral message. Only its ratchet step is stored, and a failure asks for no resend. */
export async function readEphemeral(context: Context, message: MailboxMessage): Promise<DecryptedEnvelope> {
  // A refusal is returned from the operation, not thrown, so that a changed identity stays recorded.
  const result = await context.transact((tx) => read(context, tx, message));
  if (result instanceof SealstreamError) throw result;
  return result;
}
