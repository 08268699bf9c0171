import { SealstreamError } from '../../core/errors.js';
import type { Job } from '../../store/jobs.js';
import { POSTS_PER_REQUEST } from '../../wire/limits.js';
import type { Tx } from '../context.js';
import { prepareShared } from '../groups/shared-post.js';
import { RETRY_COPY_LIFETIME_MS, SEND_LIFETIME_MS } from '../limits.js';
import { pastHook } from './announce.js';
import { isOvertaken } from './encrypt.js';
import { preparePairwise } from './pairwise.js';
import type { Postal } from './postal.js';
import { fail } from './sends.js';
import { abandon, isRepairJob } from './settle.js';
import { AGAIN, errand, type Refused, type Step } from './step.js';

function expiryOf(job: Job): number {
  return job.createdAt + (isRepairJob(job) ? RETRY_COPY_LIFETIME_MS : SEND_LIFETIME_MS);
}

/** Gives up on jobs that are too old. Only the Relay's clock, or time that has truly passed, can say so. */
function expire(postal: Postal, tx: Tx, jobs: readonly Job[]): Step | undefined {
  const expired = jobs.filter((job) => expiryOf(job) <= postal.clock.earliest());
  const error = (): SealstreamError =>
    new SealstreamError('SEND_EXPIRED', 'The Relay did not accept the message in time, and the outbox has given up');
  expired.forEach((job) => abandon(postal, tx, job, error()));
  if (expired.length > 0) return AGAIN;
  const needsDate = jobs.some((job) => expiryOf(job) <= tx.now || job.outgoing?.sealedUntil !== undefined);
  return needsDate && !postal.clock.isConfirmed ? errand('clock', postal.confirmClock) : undefined;
}

/**
 * A post is made again if it has waited out its certificate or its keys, or is identified and left from before sealing
 * was required. Its serial stays, so nobody sees it twice.
 */
function withoutStalePost({ config, self }: Postal, tx: Tx, job: Job): Job {
  const { outgoing } = job;
  if (!outgoing) return job;
  const mustBeSealed = config.sealedSender === 'required' && job.accountId !== self.accountId;
  const sealedUntil = outgoing.sealedUntil ?? (mustBeSealed ? 0 : Infinity);
  if (sealedUntil <= tx.now) return { ...job, outgoing: undefined };
  return 'post' in outgoing && isOvertaken(tx, outgoing) ? { ...job, outgoing: undefined, overtaken: outgoing } : job;
}

/** A job that cannot be read must not hold up its lane for good. */
function dropDamaged(postal: Postal, tx: Tx, { seq, serial }: Pick<Job, 'seq' | 'serial'>): void {
  const error = new SealstreamError('STORE_FAILED', 'A post was given up: its row in the store is damaged');
  const send = tx.sends.get(serial);
  tx.jobs.delete(seq);
  if (send && !send.finished) fail(postal, tx, send, error);
  else tx.afterCommit(() => postal.report(error));
}

/** Looks at the head of a lane, encrypts what can be encrypted, and says what to do next. */
export async function prepare(
  postal: Postal,
  tx: Tx,
  lane: string,
  refused: Refused,
): Promise<{ head: number; step: Step } | undefined> {
  const { jobs, damaged } = tx.jobs.first(lane, POSTS_PER_REQUEST);
  for (const job of damaged) dropDamaged(postal, tx, job);
  if (damaged[0]) return { head: damaged[0].seq, step: AGAIN };
  const [head] = jobs;
  if (!head) return undefined;
  const nextShared = jobs.findIndex(({ kind }) => kind === 'group');
  const run = nextShared < 0 ? jobs : jobs.slice(0, nextShared);

  const step =
    expire(postal, tx, jobs) ??
    (head.kind === 'group'
      ? await prepareShared(postal, tx, withoutStalePost(postal, tx, head), refused)
      : await preparePairwise(
          postal,
          tx,
          run.map((job) => withoutStalePost(postal, tx, job)),
          refused,
        ));
  if (step.kind === 'wait' && step.blockedBy)
    return { head: head.seq, step: { ...step, waitMs: expiryOf(head) - tx.now } };
  return { head: head.seq, step: step.kind === 'post' ? pastHook(postal, tx, lane, step.jobs) : step };
}
