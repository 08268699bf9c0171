import type { SealstreamError } from '../../core/errors.js';
import { type Content, writePayload } from '../../protocol/content.js';
import type { Job, NewJob, Outgoing } from '../../store/jobs.js';
import type { Tables } from '../../store/tables.js';
import type { RelayCall } from '../../transport/relay-server.js';
import type { Post } from '../../wire/posts.js';
import type { Tx } from '../client-store.js';
import type { Uses } from '../core.js';
import type { KeyOperation } from '../key-operations.js';
import type { PostContent } from './encrypt.js';
import type { Refusals, Round } from './pipeline.js';

export type ReadyJob = Job & { readonly outgoing: Outgoing };

/** What the head of a queue needs next. */
export interface Plan extends Pick<Round, 'prerequisites'> {
  /** Encrypted, and able to leave together. */
  readonly ready?: readonly ReadyJob[];
  readonly waitMs?: number;
  /** It waits until the app has decided on a changed identity. */
  readonly blockedBy?: SealstreamError;
}

/** What a feature says of one kind of job. By default a job is a pairwise post of its stored payload. */
export interface JobType {
  /** By default, the 24 hours of a send. */
  readonly lifetimeMs?: number;
  /** Whether `onMessageEncrypted` must have let its send pass. */
  readonly needsApproval?: boolean;
  /** Whether it waits, and is not given up, when the recipient's identity has changed, or their mailbox is full. */
  readonly waitsForTrust?: boolean;
  readonly waitsForRoom?: boolean;
  /** Whether its retry copy exists already. */
  readonly hasRetryCopy?: boolean;
  /** The queue rests so long after posting it. */
  readonly pauseMs?: number;
  describe?(tables: Tables, job: Job): Partial<PostContent>;
  /** Whether the reason for it has gone. An error gives it up, because that cannot be told. */
  isObsolete?(tables: Tables, job: Job): boolean | SealstreamError;
  /** May change its session. Gives how long the job must wait first. */
  beforeEncrypting?(op: KeyOperation, job: Job): number;
  /** Whether the Relay's answer counts in its send's result. */
  counts?(job: Job): boolean;
  onAccepted?(tx: Tx, job: Job, post: Post): void;
  /** A device is not sent the post, since it lacks the job's capability. */
  onUnsupported?(tx: Tx, job: Job): void;
  /** Must end the job. By default, it is dropped and reported. */
  onGivenUp?(tx: Tx, job: Job, error: SealstreamError): void;
  /** For a job that posts nothing. It must end the job, or reject to be tried again. */
  perform?(job: Job, call: RelayCall): Promise<void>;
  /** For one post that goes to many accounts. */
  readonly shared?: {
    /** Those whose keys `plan` may touch. */
    accounts(tables: Tables, job: Job): string[];
    plan(op: KeyOperation, job: Job, refusals: Refusals): Promise<Plan>;
    post(job: ReadyJob, call: RelayCall): Promise<void>;
  };
}

export type JobToQueue = Omit<NewJob, 'createdAt'> & { readonly createdAt?: number };

/** A job that is `first` goes before the other jobs of its send. */
export function queueJob({ events }: Uses<'events'>, tx: Tx, job: JobToQueue, first?: boolean): void {
  const { queue } = job;
  tx.jobs.add({ createdAt: tx.now, since: tx.moment, ...job }, first);
  tx.afterCommit(() => events.jobQueued$.next(queue));
}

/** Queues content that the client sends of its own accord, stored once for all of its jobs. */
export function queueControl(
  deps: Uses<'events' | 'store'>,
  tx: Tx,
  content: Content,
  jobs: readonly Omit<JobToQueue, 'serial'>[],
): void {
  const serial = deps.store.nextSerial();
  tx.sends.addControl(serial, writePayload(content), tx.stamp);
  for (const job of jobs) queueJob(deps, tx, { ...job, serial });
}

/** An account's only device can be joined by another only through a link code that it made itself. */
export function mayHaveOtherDevices({ self }: Uses<'self'>, { contacts, settings }: Tables): boolean {
  return contacts.get(self.accountId)?.devices?.length !== 0 || settings.get('linkOpenUntil') !== undefined;
}
