import { hasCode, SealstreamError } from '../../core/errors.js';
import { invalidEnvelope } from '../../crypto/ciphertext.js';
import { type OpenedEnvelope, openEnvelope } from '../../crypto/envelopes.js';
import { messageIdOf } from '../../crypto/labels.js';
import type { MailboxMessage } from '../../wire/mailbox.js';
import type { DecryptedEnvelope } from '../api.js';
import { trustChangedKey } from '../contacts/trust.js';
import type { Context, Tx } from '../context.js';
import { decrypt } from './decrypt.js';
import { envelopeOf } from './work.js';

async function read(
  context: Context,
  tx: Tx,
  message: MailboxMessage,
  envelope: OpenedEnvelope,
): Promise<DecryptedEnvelope | SealstreamError> {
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
  const call = context.call();
  const envelope = await context.runtime.hold(openEnvelope(context.local, context.certificates, message));
  // A refusal is returned from the operation, not thrown, so that a changed identity stays recorded.
  const attempt = (): ReturnType<typeof read> => context.transact((tx) => read(context, tx, message, envelope));
  let result = await attempt();
  if (hasCode(result, 'UNTRUSTED_IDENTITY') && context.config.identityPolicy === 'trust-and-report') {
    const { accountId } = envelope.sender;
    const changedKey = context.peek().contacts.get(accountId)?.changedKey;
    if (changedKey) await trustChangedKey(context, accountId, changedKey, call);
    result = await attempt();
  }
  if (result instanceof SealstreamError) throw result;
  return result;
}
