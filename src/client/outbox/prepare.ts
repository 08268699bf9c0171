import { SealstreamError } from '../../core/errors.js';
import type { Job } from '../../store/jobs.js';
import { POSTS_PER_REQUEST } from '../../wire/limits.js';
import type { Tx } from '../client-store.js';
import type { KeyOperation } from '../key-operations.js';
import { SEND_LIFETIME_MS } from '../limits.js';
import type { OutboxDeps } from './deps.js';
import type { Plan } from './jobs.js';
import { planPairwise } from './pairwise.js';
import { needs, type Refusals } from './pipeline.js';
import { failSend } from './sends.js';
import { giveUp } from './settle.js';

export function expiryOf({ typeOf }: OutboxDeps, job: Job): number {
  return job.createdAt + (typeOf(job).lifetimeMs ?? SEND_LIFETIME_MS);
}

/** Gives up on jobs that are too old. Only the Relay's clock, or time that has truly passed, can say so. */
function expire(deps: OutboxDeps, op: KeyOperation, jobs: readonly Job[]): Plan | undefined {
  const { clock, lookups } = deps;
  const earliest = clock.earliest();
  const expired = jobs.filter((job) => expiryOf(deps, job) <= earliest);
  const message = 'The Relay did not accept the message in time, and the outbox has given up';
  for (const job of expired) op.write((tx) => giveUp(deps, tx, job, new SealstreamError('SEND_EXPIRED', message)));
  if (expired.length > 0) return {};
  const needsDate = jobs.some((job) => expiryOf(deps, job) <= op.now || job.outgoing?.sealedUntil !== undefined);
  return needsDate && !clock.isConfirmed ? needs('clock', lookups.confirmClock) : undefined;
}

/** A post is made again if it has outlived its certificate, or is identified and left from before sealing was required. */
function withoutStalePost({ config, self }: OutboxDeps, now: number, job: Job): Job {
  const mustBeSealed = config.sealedSender === 'required' && job.accountId !== self.accountId;
  const sealedUntil = job.outgoing?.sealedUntil ?? (mustBeSealed ? 0 : Infinity);
  return sealedUntil <= now ? { ...job, outgoing: undefined } : job;
}

/** A job that cannot be read must not hold up its queue for good. */
function dropDamaged(deps: OutboxDeps, tx: Tx, { seq, serial }: Pick<Job, 'seq' | 'serial'>): void {
  const error = new SealstreamError('STORE_FAILED', 'A post was given up: its row in the store is damaged');
  const send = tx.sends.get(serial);
  tx.jobs.delete(seq);
  if (send && !send.finished) failSend(deps, tx, send, error);
  else tx.afterCommit(() => deps.report(error));
}

/** Plans for jobs that follow each other in a queue, as far as they can share a request. */
function plan(deps: OutboxDeps, jobs: readonly [Job, ...Job[]], refusals: Refusals): Promise<Plan> {
  const { typeOf, store, withKeys } = deps;
  const { shared } = typeOf(jobs[0]);
  const nextShared = jobs.findIndex((job) => typeOf(job).shared);
  const run = nextShared < 0 ? jobs : jobs.slice(0, nextShared);
  const accountIds = shared ? shared.accounts(store.read(), jobs[0]) : run.map(({ accountId }) => accountId);

  return withKeys(accountIds, (op) => {
    const current = (job: Job): Job => withoutStalePost(deps, op.now, job);
    return (
      expire(deps, op, jobs) ??
      (shared ? shared.plan(op, current(jobs[0]), refusals) : planPairwise(deps, op, run.map(current), refusals))
    );
  });
}

/** Looks at the head of a queue, encrypts and commits what it can, and says what is needed next. */
export async function prepare(deps: OutboxDeps, queue: string, refusals: Refusals): Promise<Plan & { head?: Job }> {
  const { jobs, damaged } = deps.store.read().jobs.first(queue, POSTS_PER_REQUEST);
  const [head] = jobs;
  if (head && damaged.length === 0) return { head, ...(await plan(deps, jobs as [Job], refusals)) };
  await deps.store.write((tx) => damaged.forEach((job) => dropDamaged(deps, tx, job)));
  return {};
}

/** Encrypts the jobs behind a full request, while that is on its way. */
export async function encryptNext(deps: OutboxDeps, queue: string): Promise<void> {
  try {
    const { jobs } = deps.store.read().jobs.first(queue, POSTS_PER_REQUEST, POSTS_PER_REQUEST);
    const isPlain = (job: Job): boolean => !deps.typeOf(job).shared && !deps.typeOf(job).beforeEncrypting;
    if (jobs[0] && !jobs[0].outgoing && jobs.every(isPlain)) await plan(deps, jobs as [Job], new Map());
  } catch {
    // The error comes up again when these jobs have their turn, and is reported then.
  }
}
