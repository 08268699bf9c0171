import { Subject } from 'rxjs';
import { SealstreamError } from '../../../core/errors.js';
import type { Client, DecryptedEnvelope } from '../../api.js';
import type { Tx } from '../../client-store.js';
import type { Arrival, Performed, Received, Work } from '../../inbox/work.js';
import { check, is } from '../../input.js';
import { readPointers } from '../attachments/input.js';
import { keepReceived } from '../conversations/history.js';
import type { GroupSync } from '../groups/sync.js';
import type { Needs } from '../parts.js';
import type { OutgoingReceipts } from '../receipts/outgoing.js';
import { envelopeOf } from './envelope.js';

/** Hands the app's messages to its consumer, and ephemeral ones to its hook. */
export function receiving(
  parts: Needs<'self' | 'config' | 'runtime' | 'store' | 'events' | 'hooks' | 'report' | 'inbox'>,
  groupSync: GroupSync,
  receipts: OutgoingReceipts,
): Pick<Client, 'consume' | 'messages$' | 'ephemeral$' | 'discard'> {
  const { self, config, store, events, hooks, report, inbox } = parts;
  const { consumer } = inbox;
  const alreadyKept = new WeakSet<Arrival>();
  const ephemeral$ = new Subject<DecryptedEnvelope>();
  events.closed$.subscribe({ complete: () => ephemeral$.complete() });

  /** A direct message has passed every check by now. */
  function accept(tx: Tx, received: Received<'message'>): Received<'message'> {
    const { content, arrival } = received;
    if (content.group) return received;
    events.inCommit.directMessageCame.fire(tx, { from: arrival.sender.accountId, content });
    if (!config.history) return received;
    keepReceived(parts, tx, received);
    alreadyKept.add(received.arrival);
    return received;
  }

  async function perform(work: Work<'message'>, attempt: number): Promise<Performed> {
    const {
      content,
      arrival: { id },
    } = work;
    if (!consumer.isPresent) return (consumer.noteWaiting(), false);
    if (content.group) {
      if (!(await groupSync.accepts(content.group, work))) return true;
      if (inbox.queue.isPaused) return false;
    }
    const keep =
      config.history && !alreadyKept.has(work.arrival) ? (tx: Tx): void => keepReceived(parts, tx, work) : undefined;
    // This also serves a message that was waiting when the history was turned on.
    const kept = keep && store.read().entries.positionOf(id) === undefined && store.write(keep);
    // With no hook to wait for it, many messages share the commit. If that fails, the one that records the work mends it.
    if (kept && config.hooks.onMessageDecrypted) await kept;
    else if (kept) kept.catch(report);

    if (attempt === 1 && !readPointers(content.attachments).isWhole) {
      const message = 'A message names an ill-formed attachment, and is handed over without it';
      report(new SealstreamError('ATTACHMENT_INVALID', message, { messageId: id }));
    }
    if (!(await consumer.take(envelopeOf(self, work), attempt))) return false;
    const confirm = receipts.confirm(work);
    return (tx) => {
      if (kept) keep(tx);
      confirm?.(tx);
      events.inCommit.messageHandled.fire(tx, id);
    };
  }

  async function performEphemeral(received: Received<'message'>): Promise<void> {
    const { group } = received.content;
    const known = group && store.read().groups.get(group.groupId);
    if (known?.declined) return;
    if (group && !known?.members[received.arrival.sender.accountId])
      throw new SealstreamError('NOT_A_MEMBER', 'An ephemeral group message was refused: its sender is not a member');
    const value = envelopeOf(self, received);
    await hooks.run({ name: 'onEphemeral', handler: config.hooks.onEphemeral, value });
    ephemeral$.next(value);
  }

  inbox.handle({ message: { accept, perform, performEphemeral, mayGoAhead: ({ content }) => !content.group } });
  return {
    consume: (handler) => consumer.consume(handler),
    messages$: consumer.messages$,
    ephemeral$: ephemeral$.asObservable(),
    discard: (messageId) => (check('messageId', messageId, is.string), inbox.discard(messageId)),
  };
}
