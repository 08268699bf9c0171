import { randomUUID } from 'node:crypto';
import type { Distribution, Holder } from '../../store/groups.js';
import type { Job } from '../../store/jobs.js';
import type { DeviceRef } from '../../wire/keys.js';
import type { DeviceAddress } from '../../wire/mailbox.js';
import type { Tx } from '../context.js';
import { RETRY_COPY_LIFETIME_MS } from '../limits.js';

/** Receivers delete a sender key that has long been unused, so none of ours lives nearly that long. */
const SENDER_KEY_LIFETIME_MS = RETRY_COPY_LIFETIME_MS;

const labelOf = (accountId: string, { deviceId, registrationId }: DeviceRef): string =>
  `${accountId}.${deviceId}.${registrationId}`;

/** Whether a device is no longer among its account's. A member's removal deletes the key outright. */
function hasLeft(tx: Tx, { accountId, deviceId, registrationId }: Holder): boolean {
  const { changedKey, devices } = tx.contacts.get(accountId) ?? {};
  // Registering anew has revoked every device that we knew.
  if (changedKey) return true;
  return !!devices && !devices.some((known) => known.deviceId === deviceId && known.registrationId === registrationId);
}

export interface CurrentDistribution extends Distribution {
  readonly isHeldBy: (accountId: string, device: DeviceRef) => boolean;
}

/** Our sender key for a group. A rotation takes a fresh distribution id, which nobody holds yet. */
export function currentDistribution(tx: Tx, groupId: string): CurrentDistribution {
  const held = tx.distributions.get(groupId);
  const holders = tx.holders.of(groupId);
  const isYoung = held && Math.abs(tx.now - held.createdAt) < SENDER_KEY_LIFETIME_MS;
  if (isYoung && tx.senderKeys.hasOwn(held.distributionId) && !holders.some((holder) => hasLeft(tx, holder))) {
    const sure = new Set(holders.filter(({ inDoubt }) => !inDoubt).map((holder) => labelOf(holder.accountId, holder)));
    return { ...held, isHeldBy: (accountId, device) => sure.has(labelOf(accountId, device)) };
  }
  const fresh = { distributionId: randomUUID(), createdAt: tx.now };
  tx.distributions.set(groupId, fresh);
  tx.holders.clear(groupId);
  return { ...fresh, isHeldBy: () => false };
}

/** The Relay has accepted pre-messages for these devices. */
export function noteHolders(
  tx: Tx,
  accepted: readonly { readonly job: Job; readonly devices: readonly DeviceRef[] }[],
): void {
  for (const { job, devices } of accepted) {
    const { groupId = '', accountId, distributionId } = job;
    if (tx.distributions.get(groupId)?.distributionId !== distributionId) continue;
    for (const device of devices) tx.holders.add(groupId, accountId, device);
  }
}

export function doubtHolder(tx: Tx, groupId: string, device: DeviceAddress): void {
  tx.holders.doubt(groupId, device);
}
