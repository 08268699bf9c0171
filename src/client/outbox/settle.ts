import { hasCode, SealstreamError } from '../../core/errors.js';
import type { Job, PairwisePost } from '../../store/jobs.js';
import type { Send } from '../../store/sends.js';
import { requireFeature } from '../../transport/features.js';
import type { RelayCall } from '../../transport/relay-server.js';
import { quoted } from '../../wire/hidden-characters.js';
import type { Post, PostResult, Refusal } from '../../wire/posts.js';
import type { Tx } from '../client-store.js';
import { allEnded, groupBy } from '../concurrency.js';
import type { Uses } from '../core.js';
import { deviceList } from '../pins.js';
import type { OutboxDeps } from './deps.js';
import type { Dispatch } from './dispatcher.js';
import type { ReadyJob } from './jobs.js';
import type { Destination } from './routes.js';
import { continueSend, counting, sendExpired, skippingDevices } from './sends.js';

const REFUSALS = new Map([
  ['UNKNOWN_ACCOUNT', 'The Relay has no such account'],
  ['MAILBOX_FULL', "The recipient's mailbox is full"],
  ['MESSAGE_TOO_LARGE', "The message is over the Relay's size limit"],
  ['REQUEST_TOO_LARGE', "The message is over the Relay's request size limit"],
  ['SEND_EXPIRED', sendExpired().message],
  ['DEVICE_REVOKED', 'This device was removed from its account'],
  [
    'SEALED_SENDER_REFUSED',
    'The recipient takes no sealed mail from us yet. They must write first, or set acceptSealedFromAnyone',
  ],
]);

export function refusalError({ code }: Refusal): SealstreamError {
  return new SealstreamError(code, REFUSALS.get(code) ?? `The Relay refused the message: ${code}`, {
    retryable: code === 'MAILBOX_FULL',
  });
}

/** Updates the contact from a refusal. True if a new encryption may do better. */
export function learnFromRefusal(
  { self, config }: Uses<'self' | 'config'>,
  { contacts }: Tx,
  accountId: string,
  { code, devices }: Refusal,
): boolean {
  if (code === 'STALE_DEVICES') {
    contacts.update(accountId, { devices: devices && deviceList(self, accountId, devices) });
    return true;
  }
  if (code !== 'SEALED_SENDER_REFUSED') return false;
  // Most likely the account was registered anew or deleted, which the next look at its devices will show.
  const wasAdmitted = contacts.get(accountId)?.accessKey !== undefined;
  contacts.update(accountId, { accessKey: undefined, sealedFromAnyone: undefined, devices: undefined });
  return config.sealedSender !== 'required' || wasAdmitted;
}

/** What admits a sealed post: the recipient's access key or, failing that, a token of the group that we share. */
export async function credentialFor(
  { store, lookups }: OutboxDeps,
  { accountId, groupId }: Pick<Destination, 'accountId' | 'groupId'>,
  call: RelayCall,
): Promise<Dispatch['credential']> {
  const { accessKey, sealedFromAnyone } = store.read().contacts.get(accountId) ?? {};
  if (accessKey || sealedFromAnyone || groupId === undefined) return { accessKey };
  return { groupToken: await lookups.groupToken(groupId, accountId, call) };
}

/** A job that carries its own payload has none, so that no resend can hand out a sender key. */
export const keepsRetryCopy = ({ typeOf }: OutboxDeps, job: Job): boolean =>
  job.payload === undefined && !typeOf(job).hasRetryCopy;

/** Deletes a job, and stores its send as `change` leaves it. */
export function endJob(
  deps: Uses<'self' | 'events' | 'report'>,
  tx: Tx,
  job: Job,
  change?: (send: Send) => Send,
): void {
  if (tx.jobs.delete(job.seq)) continueSend(deps, tx, job.serial, change);
}

export function giveUp(deps: OutboxDeps, tx: Tx, job: Job, error: SealstreamError): void {
  const type = deps.typeOf(job);
  if (type.onGivenUp) return type.onGivenUp(tx, job, error);
  endJob(deps, tx, job);
  if (error.code === 'UNKNOWN_DEVICE' || error.code === 'UNKNOWN_ACCOUNT') return;
  const message = `The client has stopped trying to send ${quoted(job.name ?? job.accountId)} an internal message (${job.kind}). ${error.message}`;
  tx.afterCommit(() => deps.report(new SealstreamError(error.code, message)));
}

/** Records the Relay's answer to one job. Gives an error if the job stays, and should be tried again later. */
function settle(deps: OutboxDeps, tx: Tx, job: Job, post: Post, result: PostResult): SealstreamError | void {
  const { refused } = result;
  const type = deps.typeOf(job);
  if (!refused) {
    if (!tx.jobs.delete(job.seq)) return;
    type.onAccepted?.(tx, job, post);
    const leftOut = post.envelopes
      .filter(({ deviceId }) => result.leftOut?.includes(deviceId) && keepsRetryCopy(deps, job))
      .map(({ deviceId }) => ({ accountId: job.accountId, deviceId }));
    const counted = (send: Send): Send =>
      type.counts?.(job) ? counting(send, post.envelopes.length - leftOut.length, result) : send;
    return continueSend(deps, tx, job.serial, (send) => skippingDevices(tx, counted(send), leftOut));
  }
  if (refused.code === 'MAILBOX_FULL' && type.waitsForRoom) return refusalError(refused);
  if (keepsRetryCopy(deps, job)) tx.copies.deleteForAccount(job.serial, job.accountId);
  if (learnFromRefusal(deps, tx, job.accountId, refused)) tx.jobs.setOutgoing(job.seq, undefined);
  else giveUp(deps, tx, job, refusalError(refused));
}

/** Gives a post the time that its job has left, as of the moment in which it is read. */
export function withDeadline<T extends object>({ clock }: Uses<'clock'>, post: T, { deadline }: Job): T {
  if (!deadline) return post;
  return {
    ...post,
    get deliverWithinMs() {
      return clock.remainingMs(deadline);
    },
  };
}

/** Gives up the jobs with a deadline if the Relay would not keep it, and says whether it did. */
export async function refuseDeadlines(deps: OutboxDeps, jobs: readonly Job[], call: RelayCall): Promise<boolean> {
  try {
    await requireFeature(deps.relay, 'deliver-within', call);
    return false;
  } catch (error) {
    if (!hasCode(error, 'UNSUPPORTED')) throw error;
    await deps.store.write((tx) => jobs.forEach((job) => job.deadline && giveUp(deps, tx, job, error)));
    return true;
  }
}

/** Posts pairwise jobs, and records the answers: the identified ones together, and the sealed ones by account. */
export function postJobs(deps: OutboxDeps, jobs: readonly ReadyJob[], call: RelayCall, alone: boolean): Promise<void> {
  const isSealed = ({ outgoing }: ReadyJob): boolean => outgoing.sealedUntil !== undefined;

  async function postTogether(together: [ReadyJob, ...ReadyJob[]]): Promise<void> {
    const posts = together.map((job) => withDeadline(deps, (job.outgoing as PairwisePost).post, job));
    const credential = isSealed(together[0]) ? await credentialFor(deps, together[0], call) : undefined;
    const results = await deps.dispatcher.post(posts, { call, credential, alone });
    const errors = await deps.store.write((tx) =>
      together.map((job, index) => settle(deps, tx, job, posts[index] as Post, results[index] ?? {})),
    );
    for (const error of errors) if (error) throw error;
  }

  return allEnded(groupBy(jobs, (job) => (isSealed(job) ? job.accountId : '')).map(postTogether));
}
