import { SealstreamError, withDetails } from '../../core/errors.js';
import { messageIdOf } from '../../protocol/ids.js';
import type { Job } from '../../store/jobs.js';
import { PROGRESS, type Send, type Tally } from '../../store/sends.js';
import { quoted } from '../../wire/hidden-characters.js';
import type { DeviceAddress } from '../../wire/mailbox.js';
import type { Acceptance } from '../../wire/posts.js';
import type { Recipient, SendResult, SendStatus } from '../api.js';
import type { Tx } from '../client-store.js';
import { groupBy } from '../concurrency.js';
import type { Uses } from '../core.js';

const NAMES_IN_ERROR = 10;

export const recipientOf = (to: Send['to']): Recipient => ('account' in to ? to.account : { ...to });

export function statusOf({ clientMessageId, state, to, code = 'INTERNAL' }: Send): SendStatus {
  return { clientMessageId, state, to: recipientOf(to), ...(state === 'failed' && { code }) };
}

export function sendExpired(): SealstreamError {
  return new SealstreamError(
    'SEND_EXPIRED',
    'The Relay did not accept the message in time, and the outbox has given up',
  );
}

export const sendCancelled = (): SealstreamError => new SealstreamError('SEND_CANCELLED', 'The send was cancelled');

/** One error for each reason why members of a group were left out of a send. */
function leftOut({ self }: Uses<'self'>, { clientMessageId, tally }: Send): SealstreamError[] {
  const skipped = tally.skipped?.filter(({ account }) => account !== self.account) ?? [];
  return groupBy(skipped, ({ code }) => code).map((members) => {
    const names = members.slice(0, NAMES_IN_ERROR).map(({ account }) => quoted(account));
    const more = members.length > names.length ? ` and ${members.length - names.length} more` : '';
    const message = `A group message left out ${names.join(', ')}${more}. See deliveryOf()`;
    return new SealstreamError(members[0].code, message, { clientMessageId });
  });
}

/** Moves a send's status forward, never back. The caller stores the result. */
export function advance({ events }: Uses<'events'>, tx: Tx, send: Send, state: Send['state']): Send {
  if (PROGRESS.indexOf(state) <= PROGRESS.indexOf(send.state)) return send;
  const advanced = { ...send, state };
  tx.afterCommit(() => events.statusChanged$.next(statusOf(advanced)));
  return advanced;
}

/** Stores a send as finished, and tells the features. One that was finished already can still fail. */
export function finishSend(deps: Uses<'events'>, tx: Tx, send: Send, state: 'sent' | 'failed'): void {
  const { sendEnded, sendsAdvanced } = deps.events.inCommit;
  const advanced = advance(deps, tx, send, state);
  tx.sends.finish(advanced, tx.stamp);
  if (!send.finished) sendEnded.fire(tx, { send, hasFailed: state === 'failed' });
  sendsAdvanced.fire(tx, [{ ...advanced, finished: true }]);
}

function combine<T>(sofar: T | null | undefined, next: T | undefined, both: (a: T, b: T) => T): T | null {
  if (sofar === null || next === undefined) return null;
  return sofar === undefined ? next : both(sofar, next);
}

/** Over several posts, `duplicate` is the AND and `expiresAt` the earliest. If one post lacks a field, so does the result. */
export function counting(send: Send, devices: number, { duplicate, expiresAt }: Acceptance): Send {
  const tally: Tally = {
    ...send.tally,
    devices: send.tally.devices + devices,
    duplicate: combine(send.tally.duplicate, duplicate, (a, b) => a && b),
    expiresAt: combine(send.tally.expiresAt, expiresAt, Math.min),
  };
  return { ...send, tally };
}

export function skipping(send: Send, account: string, code: string): Send {
  return { ...send, tally: { ...send.tally, skipped: [...(send.tally.skipped ?? []), { account, code }] } };
}

/** The Relay stored no copy for these devices, so none can ask for a resend. */
export function skippingDevices(tx: Tx, send: Send, devices: readonly DeviceAddress[]): Send {
  if (devices.length === 0) return send;
  for (const device of devices) tx.copies.delete(send.serial, device);
  const named = devices.map(({ accountId, deviceId }) => ({
    account: tx.contacts.get(accountId)?.name ?? accountId,
    deviceId,
  }));
  return { ...send, tally: { ...send.tally, skippedDevices: [...(send.tally.skippedDevices ?? []), ...named] } };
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
  if (tally.skippedDevices) result.skippedDevices = tally.skippedDevices;
  return result;
}

/** Stores an unfinished send after one of its jobs has ended. With no job left, the send is complete. */
export function continueSend(
  deps: Uses<'self' | 'events' | 'report'>,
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
    if (send.tally.devices > 0 && stored.tally.devices === 0) deps.events.inCommit.sendsAdvanced.fire(tx, [send]);
    return tx.afterCommit(() => deps.events.sendMoved$.next({ serial, queue }));
  }
  const errors = leftOut(deps, send);
  if (errors[0] && send.tally.devices === 0 && send.state === 'pending') return failSend(deps, tx, send, errors[0]);
  for (const error of errors) tx.afterCommit(() => deps.report(error));
  finishSend(deps, tx, send, 'sent');
  // Only a receipt that overtook the send, or a send that reached nobody, leaves no retry copy.
  if (send.state !== 'pending' || send.tally.devices === 0) tx.sends.releasePayload(serial);
  tx.afterCommit(() => deps.events.sendEnded$.next({ serial, outcome: resultOf(deps, send) }));
}

export function failSend(deps: Uses<'self' | 'events' | 'report'>, tx: Tx, send: Send, error: SealstreamError): void {
  const { serial, clientMessageId } = send;
  tx.jobs.deleteAllOf(serial);
  // The recipient has confirmed it, so only the Relay's answer was lost.
  if (send.state !== 'pending') return continueSend(deps, tx, serial);
  finishSend(deps, tx, { ...send, code: error.code }, 'failed');
  tx.sends.releasePayload(serial);
  tx.afterCommit(() => deps.events.sendEnded$.next({ serial, outcome: withDetails(error, { clientMessageId }) }));
}

/** Giving up on a job that carries a message to its recipient fails the whole send. */
export function failSendOf(deps: Uses<'self' | 'events' | 'report'>, tx: Tx, job: Job, error: SealstreamError): void {
  const send = tx.sends.get(job.serial);
  if (send && !send.finished) return failSend(deps, tx, send, error);
  if (tx.jobs.delete(job.seq)) tx.afterCommit(() => deps.report(error));
}
