import { fromBase64 } from '../../crypto/bytes.js';
import type { Job, PairwisePost } from '../../store/jobs.js';
import type { Context, Tx } from '../context.js';
import type { Address, Route } from './addressing.js';
import type { Letter } from './encrypt.js';

export const addressOf = ({ accountId, name, deviceId, groupId }: Job): Address => ({
  accountId,
  name,
  deviceId,
  groupId,
  channel: 'durable',
});

/** What a job has to say. Undefined if its payload is missing from the store. */
export function letterOf({ self }: Context, tx: Tx, job: Job): Letter | undefined {
  const { kind, serial, accountId, replaces } = job;
  const payload = job.payload === undefined ? tx.sends.payload(serial) : fromBase64(job.payload);
  if (!payload) return undefined;
  const application =
    kind === 'resend' ? !!tx.sends.get(serial) : kind === 'direct' || kind === 'sync' || kind === 'member';
  return {
    serial: job.envelopeSerial ?? serial,
    application,
    payload,
    replaces,
    repeats: job.overtaken,
    isRetryRequest: kind === 'retry-request',
    relayReceiptFor: application && accountId !== self.accountId ? serial : undefined,
  };
}

/** Stores a job's post, with a retry copy for each device. */
export function keepPost(tx: Tx, job: Job, { contact, devices }: Route, post: PairwisePost): void {
  const { kind, serial, accountId } = job;
  tx.jobs.setOutgoing(job.seq, post);
  // A pre-message has no retry copy, so that no resend can hand out a sender key. A resend has its copy already.
  if (job.payload !== undefined || kind === 'resend') return;
  for (const device of devices) tx.copies.set({ serial, accountId, identityKey: contact.identityKey, ...device });
}
