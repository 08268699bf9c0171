import { Subject } from 'rxjs';
import { SealstreamError } from '../../../core/errors.js';
import { decodeBody } from '../../../protocol/body.js';
import type { Client, DecryptedEnvelope } from '../../api.js';
import type { Self } from '../../core.js';
import type { Performed, Received, Work } from '../../inbox/work.js';
import { check, is } from '../../input.js';
import { readPointers } from '../attachments/input.js';
import { mayWriteTo } from '../groups/membership.js';
import type { GroupSync } from '../groups/sync.js';
import type { Needs } from '../parts.js';
import type { OutgoingReceipts } from '../receipts/outgoing.js';

function envelopeOf(
  self: Self,
  { arrival: { id, sender, sealed }, content, body }: Received<'message'>,
): DecryptedEnvelope {
  const { clientMessageId, contentType, encoding, sentAt, group, to } = content;
  const envelope: DecryptedEnvelope = {
    id,
    clientMessageId,
    sender: { account: sender.account, deviceId: sender.deviceId },
    body: decodeBody({ encoding, bytes: body }),
    sentAt,
    arrivedSealed: sealed,
  };
  if (contentType !== undefined) envelope.contentType = contentType;
  const { pointers } = readPointers(content.attachments);
  if (pointers.length > 0) envelope.attachments = pointers;
  if (group) envelope.groupId = group.groupId;
  if (sender.accountId === self.accountId) envelope.sentTo = group?.groupId ?? to ?? sender.account;
  return envelope;
}

/** Hands the app's messages to its consumer, and ephemeral ones to its hook. */
export function receiving(
  {
    self,
    config,
    store,
    events,
    hooks,
    report,
    inbox,
  }: Needs<'self' | 'config' | 'store' | 'events' | 'hooks' | 'report' | 'inbox'>,
  groupSync: GroupSync,
  receipts: OutgoingReceipts,
): Pick<Client, 'consume' | 'messages$' | 'ephemeral$' | 'discard'> {
  const { consumer } = inbox;
  const ephemeral$ = new Subject<DecryptedEnvelope>();
  events.closed$.subscribe({ complete: () => ephemeral$.complete() });

  async function perform(work: Work<'message'>, attempt: number): Promise<Performed> {
    const { seq, content, arrival } = work;
    const { sender, enqueuedAt, id } = arrival;
    if (!consumer.isPresent) return (consumer.noteWaiting(), false);
    if (content.group) {
      const group = await groupSync.follow(content.group, sender.accountId, seq);
      if (!group || !mayWriteTo(group, sender.accountId, { seq, enqueuedAt })) {
        const message = 'A group message was refused: its sender is not a member';
        return (report(new SealstreamError('NOT_A_MEMBER', message, { messageId: id })), true);
      }
      if (group.leftLocally) return true;
      if (inbox.queue.isPaused) return false;
    }
    if (attempt === 1 && !readPointers(content.attachments).isWhole) {
      const message = 'A message names an ill-formed attachment, and is handed over without it';
      report(new SealstreamError('ATTACHMENT_INVALID', message, { messageId: id }));
    }
    return (await consumer.take(envelopeOf(self, work), attempt)) && (receipts.confirm(work) ?? true);
  }

  async function performEphemeral(received: Received<'message'>): Promise<void> {
    const { group } = received.content;
    if (group && !store.read().groups.get(group.groupId)?.members[received.arrival.sender.accountId])
      throw new SealstreamError('NOT_A_MEMBER', 'An ephemeral group message was refused: its sender is not a member');
    const value = envelopeOf(self, received);
    await hooks.run({ name: 'onEphemeral', handler: config.hooks.onEphemeral, value });
    ephemeral$.next(value);
  }

  inbox.handle({ message: { perform, performEphemeral, mayGoAhead: ({ content }) => !content.group } });
  return {
    consume: (handler) => consumer.consume(handler),
    messages$: consumer.messages$,
    ephemeral$: ephemeral$.asObservable(),
    discard: (messageId) => (check('messageId', messageId, is.string), inbox.discard(messageId)),
  };
}
