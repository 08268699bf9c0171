import { SealstreamError } from '../../core/errors.js';
import type { Send } from '../../store/sends.js';
import type { Context, Tx } from '../context.js';
import { membershipError } from '../groups/membership.js';
import { type Draft, writeDraft } from './draft.js';
import { lanes, queueJob } from './queue.js';

export function outboxFull(): SealstreamError {
  return new SealstreamError('OUTBOX_FULL', 'The outbox holds as many unfinished sends as it may', { retryable: true });
}

export const laneOf = (to: Send['to']): string =>
  'groupId' in to ? lanes.group(to.groupId) : lanes.account(to.accountId);

/** The same send again. If the Relay has accepted its posts so far, this call has stored no copy. */
function repeat(tx: Tx, send: Send): Send {
  if (send.finished || send.tally.duplicate !== false) return send;
  const repeated = { ...send, tally: { ...send.tally, duplicate: true } };
  tx.sends.update(repeated);
  return repeated;
}

/** Puts drafts into the outbox. Each gives its send, which is an earlier one if the id is known, or why it is refused. */
export function admit(context: Context, tx: Tx, drafts: readonly Draft[]): (Send | SealstreamError)[] {
  let room = context.config.maxPendingSends - tx.counts.get('pending_sends');
  return drafts.map((draft) => {
    const { to, clientMessageId, sentAt } = draft;
    const group = 'groupId' in to ? tx.groups.get(to.groupId) : undefined;
    const { tag, payload } = writeDraft(context, draft, group);

    const earlier = tx.sends.find(clientMessageId);
    if (earlier && earlier.state !== 'failed') {
      if (earlier.tag === tag) return repeat(tx, earlier);
      return new SealstreamError(
        'CLIENT_MESSAGE_ID_CONFLICT',
        'The clientMessageId belongs to a send with another recipient or body',
      );
    }
    const refusal = 'groupId' in to ? membershipError(group, context.self.accountId) : undefined;
    if (refusal) return refusal;
    if (room-- <= 0) return outboxFull();
    if (earlier) tx.sends.delete(earlier.serial);

    const send: Send = {
      serial: tx.nextSerial(),
      clientMessageId,
      to,
      tag,
      sentAt,
      state: 'pending',
      finished: false,
      tally: { devices: 0 },
    };
    tx.sends.add(send, payload, tx.stamp);
    const job =
      'groupId' in to
        ? ({ kind: 'group', accountId: context.self.accountId, ...to } as const)
        : ({ kind: 'direct', accountId: to.accountId, name: to.account } as const);
    queueJob(context, tx, { lane: laneOf(to), serial: send.serial, ...job });
    tx.afterCommit(() => context.facts.statusChanged$.next({ clientMessageId, state: 'pending' }));
    return send;
  });
}
