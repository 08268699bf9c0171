import { SealstreamError } from '../../core/errors.js';
import type { Receipt } from '../api.js';
import type { Context } from '../context.js';
import type { GroupSync } from '../groups/sync.js';
import { mayWriteTo } from '../groups/membership.js';
import type { OutgoingReceipts } from '../receipts/outgoing.js';
import type { Consumer } from './consumer.js';
import { envelopeOf, type Work } from './work.js';

export interface Performers {
  readonly consumer: Consumer;
  readonly groupSync: GroupSync;
  readonly receipts: OutgoingReceipts;
  readonly announceReceipt: (receipt: Receipt, attempt: number) => Promise<void>;
  readonly isPaused: () => boolean;
}

/** Does one piece of pending work. False leaves it for the next consumer, and an error leaves it for a retry. */
export async function perform(context: Context, parts: Performers, work: Work, attempt: number): Promise<boolean> {
  const { content, arrival, body } = work;
  const { sender } = arrival;
  if (content.kind === 'receipt') {
    const from = { account: sender.account, deviceId: sender.deviceId };
    await parts.announceReceipt(
      { kind: content.state, from, clientMessageIds: content.clientMessageIds, at: content.at },
      attempt,
    );
  }
  if (content.kind === 'group') await parts.groupSync.follow(content.group, sender.accountId, work.seq);
  if (content.kind !== 'message') return true;

  if (!parts.consumer.isPresent) {
    parts.consumer.noteWaiting();
    return false;
  }
  if (content.group) {
    const group = await parts.groupSync.follow(content.group, sender.accountId, work.seq);
    if (!group || !mayWriteTo(group, sender.accountId, { seq: work.seq, enqueuedAt: arrival.enqueuedAt })) {
      context.report(
        new SealstreamError('NOT_A_MEMBER', 'A group message was refused: its sender is not a member', {
          messageId: arrival.id,
        }),
      );
      return true;
    }
    if (parts.isPaused()) return false;
  }
  if (!(await parts.consumer.take(envelopeOf(context.self.accountId, arrival, { content, body }), attempt)))
    return false;
  if (content.wantsReceipt && sender.accountId !== context.self.accountId)
    parts.receipts.confirmDelivery(sender, content.clientMessageId);
  return true;
}
