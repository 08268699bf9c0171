import { SealstreamError } from '../../core/errors.js';
import type { Job, PairwisePost } from '../../store/jobs.js';
import type { Tx } from '../context.js';
import { SESSION_REPAIR_INTERVAL_MS } from '../limits.js';
import { breathe } from '../queues.js';
import { isBoundTo } from '../retries/answer.js';
import { identityObstacle, isObstacle, type Obstacle, type Route, route } from './addressing.js';
import { REQUEST_SIZE, sizeOf } from './dispatcher.js';
import { encryptPost } from './encrypt.js';
import { addressOf, keepPost, letterOf } from './job-posts.js';
import type { Errand, Postal } from './postal.js';
import { abandon, drop, isRepairJob } from './settle.js';
import { AGAIN, type ReadyJob, type Refused, type Step } from './step.js';

const keyOf = ({ accountId, deviceId }: Job): string => `${accountId}.${deviceId ?? ''}`;

/** Resets a session that a retry request has shown to be broken. Gives how long that must wait, if it was just reset. */
function repair(tx: Tx, { accountId, deviceId, repairKey }: Job): number {
  if (repairKey === undefined || deviceId === undefined || !tx.sessions.sendsUnder({ accountId, deviceId }, repairKey))
    return 0;
  const repairedAt = tx.contacts.get(accountId)?.repairedAt;
  const sinceMs = tx.now - (repairedAt?.[deviceId] ?? 0);
  if (sinceMs >= 0 && sinceMs < SESSION_REPAIR_INTERVAL_MS) return SESSION_REPAIR_INTERVAL_MS - sinceMs;
  tx.sessions.archive({ accountId, deviceId }, 'durable');
  tx.contacts.update(accountId, { repairedAt: { ...repairedAt, [deviceId]: tx.now } });
  return 0;
}

/** Whether the reason for a job has gone: its member has left the group, or its retry copy is no longer theirs. */
function isObsolete(
  tx: Tx,
  { kind, accountId, deviceId = 0, envelopeSerial = 0, groupId = '' }: Job,
  groups: Map<string, object | undefined>,
): boolean {
  if (kind === 'resend') {
    const copy = tx.copies.find({ accountId, deviceId }, envelopeSerial);
    return !copy || !isBoundTo(tx, copy);
  }
  if (kind !== 'member' && kind !== 'sender-key') return false;
  if (!groups.has(groupId)) groups.set(groupId, tx.groups.get(groupId)?.members);
  return !Object.hasOwn(groups.get(groupId) ?? {}, accountId);
}

async function encryptJob(postal: Postal, tx: Tx, job: Job, found: Route): Promise<PairwisePost | undefined> {
  const letter = letterOf(postal, tx, job);
  const post = letter && (await encryptPost(postal, tx, addressOf(job), found, letter));
  if (post) keepPost(tx, job, found, post);
  return post;
}

/** Encrypts as many of the jobs as may leave together. */
async function encryptRun(
  postal: Postal,
  tx: Tx,
  jobs: readonly Job[],
  routes: ReadonlyMap<string, Route | Obstacle>,
): Promise<Step> {
  const ready: ReadyJob[] = [];
  const isSealed = new Map<string, boolean>();
  let size = 0;
  for (const job of jobs) {
    if (!job.outgoing) await breathe(postal.runtime, ready.length);
    const outgoing = job.outgoing ?? (await encryptJob(postal, tx, job, routes.get(keyOf(job)) as Route));
    if (!outgoing || !('post' in outgoing)) {
      abandon(postal, tx, job, new SealstreamError('STORE_FAILED', 'The message is missing from the store'));
      continue;
    }
    // Sealed and identified posts travel apart, so one account's must not leave together, or they could swap places.
    const sealed = outgoing.sealedUntil !== undefined;
    size += sizeOf(outgoing.post);
    if (ready.length > 0 && (size > REQUEST_SIZE || isSealed.get(job.accountId) === !sealed)) break;
    isSealed.set(job.accountId, sealed);
    ready.push({ ...job, outgoing });
  }
  return ready.length > 0 ? { kind: 'post', jobs: ready } : AGAIN;
}

/** The next step for a run of jobs that each go to one account. */
export async function preparePairwise(postal: Postal, tx: Tx, jobs: readonly Job[], refused: Refused): Promise<Step> {
  const routes = new Map<string, Route | Obstacle>();
  const errands = new Map<string, Errand>();
  const groups = new Map<string, object | undefined>();
  const live: Job[] = [];
  for (const job of jobs) {
    const key = keyOf(job);
    if (isObsolete(tx, job, groups)) {
      drop(postal, tx, job);
      continue;
    }
    const waitMs = job.outgoing ? 0 : repair(tx, job);
    if (waitMs > 0 && live.length === 0) return { kind: 'wait', waitMs };
    if (waitMs > 0) break;
    if (!job.outgoing && (job.repairKey || !routes.has(key))) routes.set(key, route(postal, tx, addressOf(job)));

    const found =
      refused.get(key) ?? (job.outgoing ? identityObstacle(postal, tx.contacts.get(job.accountId)) : routes.get(key));
    if (!found || !isObstacle(found)) live.push(job);
    else if (typeof found === 'function') errands.set(key, found);
    else if (found.code === 'UNTRUSTED_IDENTITY' && (job.kind === 'direct' || isRepairJob(job)))
      return { kind: 'wait', waitMs: 0, blockedBy: found };
    else abandon(postal, tx, job, found);
  }
  return errands.size > 0 ? { kind: 'errands', errands } : encryptRun(postal, tx, live, routes);
}
