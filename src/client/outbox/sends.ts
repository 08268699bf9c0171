import { type SealstreamError, withDetails } from '../../core/errors.js';
import { messageIdOf } from '../../protocol/ids.js';
import type { Job } from '../../store/jobs.js';
import type { Send, Tally } from '../../store/sends.js';
import type { Acceptance } from '../../wire/posts.js';
import type { SendResult } from '../api.js';
import type { Tx } from '../client-store.js';
import type { Uses } from '../core.js';

/** A receipt can still come for a send that we gave up on, and it knows better. */
const PROGRESS: readonly Send['state'][] = ['pending', 'sent', 'failed', 'delivered', 'read', 'viewed'];

/** Moves a send's status forward, never back. The caller stores the result. */
export function advance({ events }: Uses<'events'>, tx: Tx, send: Send, state: Send['state']): Send {
  if (PROGRESS.indexOf(state) <= PROGRESS.indexOf(send.state)) return send;
  tx.afterCommit(() => events.statusChanged$.next({ clientMessageId: send.clientMessageId, state }));
  return { ...send, state };
}

function combine<T>(sofar: T | null | undefined, next: T | undefined, both: (a: T, b: T) => T): T | null {
  if (sofar === null || next === undefined) return null;
  return sofar === undefined ? next : both(sofar, next);
}

/** Over several posts, `duplicate` is the AND and `expiresAt` the earliest. If one post lacks a field, so does the result. */
export function counting(send: Send, devices: number, { duplicate, expiresAt }: Acceptance): Send {
  const tally: Tally = {
    skipped: send.tally.skipped,
    devices: send.tally.devices + devices,
    duplicate: combine(send.tally.duplicate, duplicate, (a, b) => a && b),
    expiresAt: combine(send.tally.expiresAt, expiresAt, Math.min),
  };
  return { ...send, tally };
}

export function skipping(send: Send, account: string, code: string): Send {
  return { ...send, tally: { ...send.tally, skipped: [...(send.tally.skipped ?? []), { account, code }] } };
}

export function resultOf(
  { self }: Uses<'self'>,
  { clientMessageId, tag, sentAt, tally }: Pick<Send, 'clientMessageId' | 'tag' | 'sentAt' | 'tally'>,
): SendResult {
  const result: SendResult = {
    id: messageIdOf(self, clientMessageId, tag),
    clientMessageId,
    sentAt,
    recipientDeviceCount: tally.devices,
  };
  const skipped = tally.skipped?.filter(({ account }) => account !== self.account);
  if (typeof tally.duplicate === 'boolean') result.duplicate = tally.duplicate;
  if (typeof tally.expiresAt === 'number') result.expiresAt = tally.expiresAt;
  if (skipped?.length) result.skipped = skipped;
  return result;
}

/** Stores an unfinished send after one of its jobs has ended. With no job left, the send is complete. */
export function continueSend(
  deps: Uses<'self' | 'events'>,
  tx: Tx,
  serial: number,
  change: (send: Send) => Send = (send) => send,
): void {
  const stored = tx.sends.get(serial);
  if (!stored || stored.finished) return;
  const send = change(stored);
  const queue = tx.jobs.queueOf(serial);
  if (queue !== undefined) {
    tx.sends.update(send);
    return tx.afterCommit(() => deps.events.sendMoved$.next({ serial, queue }));
  }
  tx.sends.finish(advance(deps, tx, send, 'sent'), tx.stamp);
  // Only a receipt that overtook the send, or a send that reached nobody, leaves no retry copy.
  if (send.state !== 'pending' || send.tally.devices === 0) tx.sends.releasePayload(serial);
  tx.afterCommit(() => deps.events.sendEnded$.next({ serial, outcome: resultOf(deps, send) }));
}

export function failSend(deps: Uses<'self' | 'events'>, tx: Tx, send: Send, error: SealstreamError): void {
  const { serial, clientMessageId } = send;
  tx.jobs.deleteAllOf(serial);
  // The recipient has confirmed it, so only the Relay's answer was lost.
  if (send.state !== 'pending') return continueSend(deps, tx, serial);
  tx.sends.finish(advance(deps, tx, send, 'failed'), tx.stamp);
  tx.sends.releasePayload(serial);
  tx.afterCommit(() => deps.events.sendEnded$.next({ serial, outcome: withDetails(error, { clientMessageId }) }));
}

/** Giving up on a job that carries a message to its recipient fails the whole send. */
export function failSendOf(deps: Uses<'self' | 'events' | 'report'>, tx: Tx, job: Job, error: SealstreamError): void {
  const send = tx.sends.get(job.serial);
  if (send && !send.finished) return failSend(deps, tx, send, error);
  if (tx.jobs.delete(job.seq)) tx.afterCommit(() => deps.report(error));
}
