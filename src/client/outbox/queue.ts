import type { NewJob } from '../../store/jobs.js';
import { type Content, writePayload } from '../content/payload.js';
import type { Context, Tx } from '../context.js';

/** The jobs of one lane leave in order, and a lane that is stuck holds up no other. */
export const lanes = {
  account: (accountId: string): string => accountId,
  group: (groupId: string): string => `group:${groupId}`,
  notices: (subject: string): string => `notices:${subject}`,
  retryRequests: (accountId: string): string => `requests:${accountId}`,
  resends: (accountId: string): string => `resends:${accountId}`,
};

type JobToQueue = Omit<NewJob, 'createdAt'> & { readonly createdAt?: number };

export function queueJob(context: Context, tx: Tx, job: JobToQueue): void {
  tx.jobs.add({ createdAt: tx.now, ...job });
  context.facts.jobQueued$.next(job.lane);
}

/** Queues content that the client sends of its own accord, stored once for all of its jobs. */
export function queueControl(
  context: Context,
  tx: Tx,
  content: Content,
  jobs: readonly Omit<JobToQueue, 'serial'>[],
): void {
  const serial = tx.nextSerial();
  tx.sends.addControl(serial, writePayload(content), tx.stamp);
  for (const job of jobs) queueJob(context, tx, { ...job, serial });
}

/** A device that is alone can only gain company through a link code of its own. */
export function mayHaveOtherDevices({ self }: Context, tx: Tx): boolean {
  return tx.contacts.get(self.accountId)?.devices?.length !== 0 || tx.settings.get('linkOpenUntil') !== undefined;
}
