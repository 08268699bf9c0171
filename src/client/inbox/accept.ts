import type { OpenedEnvelope } from '../../crypto/envelopes.js';
import { messageIdOf } from '../../crypto/labels.js';
import { type MessageKey, messageKey } from '../../store/inbox.js';
import type { MailboxMessage } from '../../wire/mailbox.js';
import { type Payload, writePayload } from '../content/payload.js';
import type { Context, Tx } from '../context.js';
import { tellOwnDeviceOfGroups } from '../groups/notices.js';
import { applyReceipt } from '../receipts/incoming.js';
import { giveUpOn } from '../retries/request.js';
import type { Decrypted } from './decrypt.js';
import { type Arrival, dropDamaged, envelopeKey, readWork, type Work } from './work.js';

/** What became of an envelope. With no `work`, `parked` or `failure`, it is done and can be acknowledged. */
export interface Intake {
  readonly messageId?: string;
  readonly work?: Work;
  /** Whether this envelope is what made the work pending. */
  readonly isNew?: boolean;
  readonly parked?: boolean;
  /** Why the store could not take it in. That is failed work. */
  readonly failure?: unknown;
}

/** For what we have taken in before. */
export function intakeOf(context: Context, tx: Tx, message: MessageKey | undefined, seq: number): Intake {
  const row = tx.inbox.pending((message && tx.inbox.firstSeqOf(message)) ?? seq);
  const work = row && readWork(row);
  if (row && !work) dropDamaged(context, tx, row.seq);
  return { messageId: message?.messageId, work };
}

/** Acts on decrypted content. What needs the app or the network becomes pending work. */
export async function accept(
  context: Context,
  tx: Tx,
  message: MailboxMessage,
  envelope: OpenedEnvelope,
  decrypted: Decrypted,
): Promise<Intake> {
  const { sender } = envelope;
  const { content, body, plaintext } = decrypted;
  if (content.kind === 'sender-key') await tx.senderKeys.receive(sender, content.groupId, content.senderKey);

  const key =
    content.kind === 'message'
      ? messageKey(content.clientMessageId, messageIdOf(sender, content.clientMessageId, content.tag))
      : undefined;
  const messageId = key?.messageId;
  const isRepeat = key && tx.inbox.firstSeqOf(key) !== undefined;
  const seq = tx.inbox.mark(envelopeKey(sender, envelope.serial), tx.stamp, key);
  for (const serial of plaintext.replaces) tx.requested.take(envelopeKey(sender, serial));
  if (isRepeat) return intakeOf(context, tx, key, seq);

  function pend(payload: Payload, bytes = plaintext.payload): Intake {
    const arrival: Arrival = {
      id: messageId ?? message.messageId,
      relayId: message.messageId,
      sender: { account: decrypted.senderName, ...sender },
      sealed: envelope.certifiedKey !== undefined,
      enqueuedAt: message.enqueuedAt,
    };
    tx.inbox.addPending({ seq, arrival: JSON.stringify(arrival), payload: bytes }, !!key, tx.now);
    return { messageId, work: { seq, arrival, ...payload }, isNew: true };
  }

  switch (content.kind) {
    case 'message':
    case 'group':
      return pend({ content, body });
    case 'receipt': {
      // Fields are picked, since an unknown one may be nested too deeply to be written again.
      const { kind, from, state, at } = content;
      const receipt = { kind, from, state, at, clientMessageIds: applyReceipt(context, tx, sender, content) };
      return receipt.clientMessageIds.length > 0 ? pend({ content: receipt, body }, writePayload(receipt)) : {};
    }
    case 'lost':
      giveUpOn(context, tx, sender, content.serials, 'its sender no longer has it');
      return {};
    case 'linked':
      if (sender.accountId === context.self.accountId) tellOwnDeviceOfGroups(context, tx, sender.deviceId);
      return {};
    case 'sender-key':
      return {};
  }
}
