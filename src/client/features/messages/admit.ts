import { SealstreamError } from '../../../core/errors.js';
import { readPayloadOfKind, writePayload } from '../../../protocol/content.js';
import type { Job } from '../../../store/jobs.js';
import type { Send } from '../../../store/sends.js';
import type { Tx } from '../../client-store.js';
import type { Uses } from '../../core.js';
import { type JobToQueue, type JobType, mayHaveOtherDevices, queueJob } from '../../outbox/jobs.js';
import { failSendOf, statusOf } from '../../outbox/sends.js';
import { membershipError } from '../groups/membership.js';
import { ownPresenceSecret } from '../presence/secret.js';
import { type Draft, queueOf, UPLOADS, writeDraft } from './draft.js';

export function outboxFull(): SealstreamError {
  return new SealstreamError('OUTBOX_FULL', 'The outbox holds as many unfinished sends as it may', { retryable: true });
}

/** The same send again. If the Relay has accepted its posts so far, this call has stored no copy. */
function repeat(tx: Tx, send: Send): Send {
  if (send.finished || send.tally.duplicate !== false) return send;
  const repeated = { ...send, tally: { ...send.tally, duplicate: true } };
  tx.sends.update(repeated);
  return repeated;
}

/** The job that takes a message to its recipient. */
export function messageJob({ self }: Uses<'self'>, { to, serial, deadline }: Send): JobToQueue {
  const queue = queueOf(to);
  if ('groupId' in to) return { kind: 'group', queue, serial, deadline, accountId: self.accountId, ...to };
  return { kind: 'direct', queue, serial, deadline, accountId: to.accountId, name: to.account };
}

/** Puts drafts into the outbox. Each gives its send, which is an earlier one if the id is known, or why it is refused. */
export function admit(
  deps: Uses<'self' | 'config' | 'store' | 'events'>,
  tx: Tx,
  drafts: readonly Draft[],
): (Send | SealstreamError)[] {
  const { self, config, store, events } = deps;
  let room = config.maxPendingSends - tx.counts.get('pending_sends');
  const presence = config.sharePresence ? ownPresenceSecret(self, tx) : undefined;
  return drafts.map((draft) => {
    const { to, clientMessageId, sentAt } = draft;
    const group = 'groupId' in to ? tx.groups.get(to.groupId) : undefined;
    const mayWatch = presence && 'account' in to && !tx.blocks.has(to.accountId);
    const { tag, payload } = writeDraft(self, draft, group, mayWatch ? presence : undefined);

    const earlier = tx.sends.find(clientMessageId);
    if (earlier?.tag === tag && (earlier.state !== 'failed' || earlier.isRetracted)) return repeat(tx, earlier);
    if (earlier && earlier.state !== 'failed') {
      const message = 'The clientMessageId belongs to a send with another recipient, body, attachment, reply or timer';
      return new SealstreamError('CLIENT_MESSAGE_ID_CONFLICT', message);
    }
    const refusal = 'groupId' in to ? membershipError(group, self.accountId) : undefined;
    if (refusal) return refusal;
    if (room-- <= 0) return outboxFull();
    if (earlier) tx.sends.delete(earlier.serial);

    const serial = store.nextSerial();
    const tally = { devices: 0 };
    const deadline = draft.deliverWithinMs ? { since: tx.moment, withinMs: draft.deliverWithinMs } : undefined;
    const files = draft.pointers?.map(({ id, size }) => ({ id, size }));
    const send: Send = {
      serial,
      clientMessageId,
      to,
      tag,
      sentAt,
      state: 'pending',
      finished: false,
      tally,
      deadline,
      files,
      expiresInMs: draft.expiresInMs,
    };
    const job = messageJob(deps, send);
    tx.sends.add(send, payload, tx.stamp);
    events.inCommit.sendAdmitted.fire(tx, { send, payload, replaces: earlier });
    tx.afterCommit(() => events.statusChanged$.next(statusOf(send)));
    if (deadline) tx.afterCommit(() => events.deadlineSet$.next(send));
    queueJob(deps, tx, files ? { ...job, kind: 'upload', queue: UPLOADS + job.queue } : job);
    return send;
  });
}

function noteWrittenTo({ events }: Uses<'events'>, tx: Tx, { accountId, serial }: Job): void {
  const toKey = tx.contacts.get(accountId)?.identityKey;
  const payload = toKey && tx.writtenTo.add(accountId, toKey) && readPayloadOfKind('message', tx.sends.payload(serial));
  if (!payload) return;
  tx.sends.setPayload(serial, writePayload({ ...payload.content, toKey }, payload.body));
  events.inCommit.firstWrittenTo.fire(tx, { accountId, presence: payload.content.presence });
}

/** `direct` is a message for its recipient, and `sync` the copy for this account's other devices. */
export function messageJobs(deps: Uses<'self' | 'events' | 'report'>): Record<'direct' | 'sync', JobType> {
  const { accountId, account } = deps.self;
  return {
    direct: {
      describe: () => ({ application: true, wakes: true }),
      needsApproval: true,
      waitsForTrust: true,
      counts: () => true,
      onGivenUp: (tx, job, error) => failSendOf(deps, tx, job, error),
      // The copy follows the message, so that our other devices never show one that was refused.
      onAccepted(tx, job) {
        if (job.accountId === accountId) return;
        const { serial, deadline } = job;
        noteWrittenTo(deps, tx, job);
        if (!mayHaveOtherDevices(deps, tx)) return;
        queueJob(deps, tx, { kind: 'sync', queue: accountId, serial, deadline, accountId, name: account });
      },
    },
    sync: {
      describe: () => ({ application: true }),
      // The Relay has just confirmed our device set, and no link code that was open when the job began is open still.
      onAccepted({ settings }, { createdAt }) {
        if (createdAt > (settings.get('linkOpenUntil') ?? Infinity)) settings.set('linkOpenUntil', undefined);
      },
    },
  };
}
