import { SealstreamError } from '../../core/errors.js';
import type { Job } from '../../store/jobs.js';
import type { Send } from '../../store/sends.js';
import type { Post, PostResult } from '../../wire/posts.js';
import type { Context, Tx } from '../context.js';
import { giveUpOn } from '../retries/request.js';
import { learnFromRefusal, refusalError } from './addressing.js';
import type { Postal } from './postal.js';
import { lanes, mayHaveOtherDevices, queueJob } from './queue.js';
import { carryOn, counting, fail, skipping } from './sends.js';

/** A retry request, or the answer to one. These wait out a full mailbox or a changed identity. */
export function isRepairJob({ kind }: Job): boolean {
  return kind === 'retry-request' || kind === 'resend' || kind === 'lost';
}

/** The unfinished send of the app that waits for this job. */
function sendOf(tx: Tx, job: Job): Send | undefined {
  const send = job.kind === 'resend' ? undefined : tx.sends.get(job.serial);
  return send?.finished ? undefined : send;
}

/** Ends a job, and stores its send as `change` leaves it. */
export function drop(context: Context, tx: Tx, job: Job, change: (send: Send) => Send = (send) => send): void {
  tx.jobs.delete(job.seq);
  const send = sendOf(tx, job);
  if (send) carryOn(context, tx, change(send));
}

/** Gives up on a job. What that means depends on what it was for. */
export function abandon(context: Context, tx: Tx, job: Job, error: SealstreamError): void {
  const { kind, accountId, deviceId = 0, name = accountId } = job;
  const send = kind === 'direct' || kind === 'group' ? sendOf(tx, job) : undefined;
  if (send) return fail(context, tx, send, error);
  if (kind === 'member' || kind === 'sender-key') return drop(context, tx, job, (of) => skipping(of, name, error.code));
  drop(context, tx, job);
  if (kind === 'retry-request')
    giveUpOn(context, tx, { accountId, deviceId }, job.replaces ?? [], `could not be asked for it (${error.code})`);
  else if (error.code !== 'UNKNOWN_DEVICE') {
    const fault = new SealstreamError(
      error.code,
      `A ${kind} post for ${JSON.stringify(name)} was given up. ${error.message}`,
    );
    tx.afterCommit(() => context.report(fault));
  }
}

function accepted(context: Context, tx: Tx, job: Job, post: Post, result: PostResult): void {
  const { self } = context;
  const isForUs = job.accountId === self.accountId;
  // The copy follows the message, so that our other devices never show one that was refused.
  if (job.kind === 'direct' && !isForUs && mayHaveOtherDevices(context, tx)) {
    queueJob(context, tx, {
      kind: 'sync',
      lane: lanes.account(self.accountId),
      serial: job.serial,
      accountId: self.accountId,
      name: self.account,
    });
  }
  // The Relay has just confirmed our device set, and no link code that was open when the job began is open still.
  if (job.kind === 'sync' && job.createdAt > (tx.settings.get('linkOpenUntil') ?? Infinity))
    tx.settings.set('linkOpenUntil', undefined);
  const counts = job.kind === 'direct' || (job.kind === 'member' && !isForUs);
  drop(context, tx, job, (send) => (counts ? counting(send, post.envelopes.length, result) : send));
}

/** Records the Relay's answer to one job. Gives an error if the job stays, and should be tried again later. */
export function settle(postal: Postal, tx: Tx, job: Job, post: Post, result: PostResult): SealstreamError | undefined {
  const { refused } = result;
  if (!refused) return void accepted(postal, tx, job, post, result);
  if (refused.code === 'MAILBOX_FULL' && isRepairJob(job)) return refusalError(refused);
  if (job.payload === undefined && job.kind !== 'resend') tx.copies.deleteForAccount(job.serial, job.accountId);
  if (learnFromRefusal(postal, tx, job.accountId, refused)) tx.jobs.setOutgoing(job.seq, undefined);
  else abandon(postal, tx, job, refusalError(refused));
  return undefined;
}
