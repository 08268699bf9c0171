import { SealstreamError } from '../../core/errors.js';
import type { Job } from '../../store/jobs.js';
import type { Moment } from '../../store/sends.js';
import { POSTS_PER_REQUEST } from '../../wire/limits.js';
import type { Tx } from '../client-store.js';
import type { KeyOperation } from '../key-operations.js';
import { SEND_LIFETIME_MS } from '../limits.js';
import type { OutboxDeps } from './deps.js';
import type { JobType, Plan } from './jobs.js';
import { planPairwise } from './pairwise.js';
import { needs, type Refusals } from './pipeline.js';
import { failSend, sendExpired } from './sends.js';
import { giveUp } from './settle.js';

const lifetimeOf = ({ typeOf }: OutboxDeps, job: Job): number => typeOf(job).lifetimeMs ?? SEND_LIFETIME_MS;
const sinceOf = ({ since, createdAt }: Job): Moment =>
  since ?? { wall: createdAt, relay: createdAt, monotonic: 0, run: -1 };

const isPairwise = (type: JobType): boolean => !type.shared && !type.perform;

/** How long the outbox will still try. */
export function timeLeftMs(deps: OutboxDeps, job: Job): number {
  const leftMs = lifetimeOf(deps, job) - deps.clock.ageMs(sinceOf(job));
  return job.deadline ? Math.min(leftMs, deps.clock.remainingMs(job.deadline)) : leftMs;
}

/** Gives up on jobs that are too old, and asks the Relay for the date where that is in doubt. */
function expire(deps: OutboxDeps, op: KeyOperation, jobs: readonly Job[]): Plan | undefined {
  const { clock, lookups, runtime } = deps;
  const expired = jobs.filter((job) => timeLeftMs(deps, job) <= 0);
  for (const job of expired) op.write((tx) => giveUp(deps, tx, job, sendExpired()));
  if (expired.length > 0) return {};

  const mayBeOld = (job: Job): boolean => runtime.wallNow() - sinceOf(job).wall >= lifetimeOf(deps, job);
  const needsDate = clock.isConfirmed
    ? !clock.isExact && jobs.some(({ deadline }) => deadline)
    : jobs.some((job) => job.deadline || mayBeOld(job) || job.outgoing?.sealedUntil !== undefined);
  return needsDate ? needs('clock', lookups.confirmClock) : undefined;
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
  const type = typeOf(jobs[0]);
  const { shared } = type;
  if (type.perform)
    return withKeys([], (op) =>
      Promise.resolve(expire(deps, op, [jobs[0]]) ?? needs('job', async (call) => type.perform?.(jobs[0], call))),
    );
  const runEnd = jobs.findIndex((job) => !isPairwise(typeOf(job)));
  const run = runEnd < 0 ? jobs : jobs.slice(0, runEnd);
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
    const isPlain = (job: Job): boolean => isPairwise(deps.typeOf(job)) && !deps.typeOf(job).beforeEncrypting;
    if (jobs[0] && !jobs[0].outgoing && jobs.every(isPlain)) await plan(deps, jobs as [Job], new Map());
  } catch {
    // The error comes up again when these jobs have their turn, and is reported then.
  }
}
