import type { Holder } from '../../../store/groups.js';
import type { Tables } from '../../../store/tables.js';
import type { DeviceRef } from '../../../wire/keys.js';
import type { KeyOperation } from '../../key-operations.js';
import { RETRY_COPY_LIFETIME_MS } from '../../limits.js';

/** Receivers delete a sender key that has long been unused, so none of ours lives nearly that long. */
const SENDER_KEY_LIFETIME_MS = RETRY_COPY_LIFETIME_MS;

const labelOf = (accountId: string, { deviceId, registrationId }: DeviceRef): string =>
  `${accountId}.${deviceId}.${registrationId}`;

/** Whether a device is no longer among its account's. A member's removal deletes the key outright. */
function hasLeft({ contacts }: Tables, { accountId, deviceId, registrationId }: Holder): boolean {
  const { changedKey, devices } = contacts.get(accountId) ?? {};
  // Registering anew has revoked every device that we knew.
  if (changedKey) return true;
  return !!devices && !devices.some((known) => known.deviceId === deviceId && known.registrationId === registrationId);
}

export interface CurrentDistribution {
  readonly distributionId: string;
  readonly isHeldBy: (accountId: string, device: DeviceRef) => boolean;
}

/** Our sender key for a group. A rotation takes a fresh distribution id, which nobody holds yet. */
export function currentDistribution(
  { tables, now, senderKeys, write }: KeyOperation,
  groupId: string,
): CurrentDistribution {
  const held = tables.distributions.get(groupId);
  const holders = tables.holders.of(groupId);
  const isYoung = held && Math.abs(now - held.createdAt) < SENDER_KEY_LIFETIME_MS;
  if (isYoung && senderKeys.hasOwn(held.distributionId) && !holders.some((holder) => hasLeft(tables, holder))) {
    const sure = new Set(holders.filter(({ inDoubt }) => !inDoubt).map((holder) => labelOf(holder.accountId, holder)));
    return { ...held, isHeldBy: (accountId, device) => sure.has(labelOf(accountId, device)) };
  }
  const fresh = { distributionId: crypto.randomUUID(), createdAt: now };
  write((tx) => {
    tx.distributions.set(groupId, fresh);
    tx.holders.clear(groupId);
  });
  return { ...fresh, isHeldBy: () => false };
}
