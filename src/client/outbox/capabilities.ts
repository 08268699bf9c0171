// No device is sent what it has not announced that it knows.

import type { Capability } from '../../protocol/content.js';
import { type Job, ON_HOLD } from '../../store/jobs.js';
import type { Tables } from '../../store/tables.js';
import type { DeviceAddress } from '../../wire/mailbox.js';
import type { Tx } from '../client-store.js';
import type { Uses } from '../core.js';
import { HELD_JOBS_PER_DEVICE } from '../limits.js';
import { supports } from '../pins.js';
import type { OutboxDeps } from './deps.js';
import { type JobToQueue, queueControl, queueJob } from './jobs.js';
import type { Prerequisite } from './pipeline.js';

export const queueOfDevice = ({ accountId, deviceId }: DeviceAddress): string => `device:${accountId}.${deviceId}`;

/**
 * Queues a job for one device that must have announced a capability. If we have not heard from the device, the job is
 * held until we do. False if the device is known to lack the capability, or too much is held for it.
 */
export function queueIfSupported(
  deps: Uses<'events'>,
  tx: Tx,
  job: Omit<JobToQueue, 'queue'> & { readonly deviceId: number; readonly capability: Capability },
): boolean {
  const queue = queueOfDevice(job);
  const isSupported = supports(tx.contacts.get(job.accountId), job.deviceId, job.capability);
  if (isSupported) queueJob(deps, tx, { ...job, queue });
  else if (isSupported === false || tx.jobs.isLongerThan(ON_HOLD + queue, HELD_JOBS_PER_DEVICE - 1)) return false;
  else tx.jobs.add({ createdAt: tx.now, since: tx.moment, ...job, queue: ON_HOLD + queue });
  return true;
}

/** A device has announced its capabilities. Jobs that need one which it lacks are dropped when their turn comes. */
export function releaseHeldJobs({ events }: Uses<'events'>, tx: Tx, device: DeviceAddress): void {
  const queue = queueOfDevice(device);
  if (tx.jobs.move(ON_HOLD + queue, queue)) tx.afterCommit(() => events.jobQueued$.next(queue));
}

/** Makes a device announce its capabilities, or announces ours to it. */
export function greet(
  deps: Uses<'self' | 'events' | 'store'>,
  tx: Tx,
  to: DeviceAddress,
  greeting: 'asks' | 'answers',
): void {
  const { accountId, deviceId } = to;
  const job = {
    kind: 'greeting',
    queue: queueOfDevice(to),
    accountId,
    deviceId,
    name: tx.contacts.get(accountId)?.name,
  };
  queueControl(deps, tx, { kind: 'linked', from: deps.self.account, greeting }, [job]);
}

const isForAllDevices = ({ deviceId, newestDeviceId }: Job): boolean =>
  deviceId === undefined || newestDeviceId !== undefined;

/** Whether a device that a job is for has not announced the job's capability, or may have joined while it was held. */
export function lacksCapability({ contacts }: Tables, job: Job): boolean {
  const { accountId, deviceId, capability, outgoing } = job;
  if (!capability) return false;
  if (job.newestDeviceId !== undefined) return true;
  const contact = contacts.get(accountId);
  if (deviceId !== undefined) return !supports(contact, deviceId, capability);
  return !outgoing && !!contact?.devices?.some((device) => !supports(contact, device.deviceId, capability));
}

/**
 * The Relay says nothing of a new device when a post is for one device only. So an account's devices are asked for before
 * its jobs are split, once for all that are `waiting`.
 */
export function listDevicesFirst(
  { lookups, listedUpTo }: OutboxDeps,
  job: Job,
  waiting: readonly Job[],
): Prerequisite | undefined {
  const { accountId, name, queue, seq } = job;
  if (!isForAllDevices(job) || seq <= (listedUpTo.get(queue) ?? 0)) return undefined;
  return async (call) => {
    await lookups.claimKeys({ accountId, name, channel: 'durable', deviceIds: [] }, call);
    listedUpTo.set(queue, Math.max(...waiting.map((each) => each.seq)));
  };
}

/**
 * Takes the place of a job for which {@link lacksCapability} holds. Each device that may know the capability gets a job
 * of its own, and one that we have not heard from is greeted, since it may never write to us otherwise.
 */
export function splitByDevice(deps: OutboxDeps, tx: Tx, job: Job): void {
  const { accountId, capability } = job;
  if (!capability || !tx.jobs.delete(job.seq)) return;
  const contact = tx.contacts.get(accountId);
  const all = (contact?.devices ?? []).map(({ deviceId }) => deviceId);
  const joinedSince = all.filter((deviceId) => deviceId > (job.newestDeviceId ?? Infinity));
  const deviceIds = job.deviceId === undefined ? all : [job.deviceId, ...joinedSince];

  for (const deviceId of deviceIds) {
    const isSupported = supports(contact, deviceId, capability);
    if (isSupported === undefined && !tx.jobs.hasKind(ON_HOLD + queueOfDevice({ accountId, deviceId }), job.kind))
      greet(deps, tx, { accountId, deviceId }, 'asks');
    const newestDeviceId = isForAllDevices(job) && isSupported === undefined ? Math.max(deviceId, ...all) : undefined;
    queueIfSupported(deps, tx, {
      ...job,
      ...{ seq: undefined, outgoing: undefined },
      deviceId,
      capability,
      newestDeviceId,
    });
  }
  if (deviceIds.some((deviceId) => supports(contact, deviceId, capability) === false))
    deps.typeOf(job).onUnsupported?.(tx, job);
}
