import { randomUUID } from 'node:crypto';
import type { Distribution } from '../../store/groups.js';
import type { Job } from '../../store/jobs.js';
import type { DeviceRef } from '../../wire/keys.js';
import type { DeviceAddress } from '../../wire/mailbox.js';
import type { Tx } from '../context.js';
import { RETRY_COPY_LIFETIME_MS } from '../limits.js';

/** Receivers delete a sender key that has long been unused, so none of ours lives nearly that long. */
const SENDER_KEY_LIFETIME_MS = RETRY_COPY_LIFETIME_MS;

/** Marks a device that was sent the key and asked for a resend. It needs the key again, and still counts as a holder. */
const IN_DOUBT = '?';

const labelOf = ({ deviceId, registrationId }: DeviceRef): string => `${deviceId}:${registrationId}`;

/** Whether a device that got the key is no longer among its account's. A member's removal deletes the key outright. */
function hasLeftHolder(tx: Tx, { holders }: Distribution): boolean {
  return Object.entries(holders).some(([accountId, labels]) => {
    const contact = tx.contacts.get(accountId);
    // Registering anew has revoked every device that we knew.
    const current = contact?.changedKey ? [] : contact?.devices?.map(labelOf);
    return !!current && labels.some((label) => !current.includes(label.replace(IN_DOUBT, '')));
  });
}

/** Our sender key for a group. A rotation takes a fresh distribution id, which nobody holds yet. */
export function currentDistribution(tx: Tx, groupId: string): Distribution {
  const held = tx.distributions.get(groupId);
  const isYoung = held && Math.abs(tx.now - held.createdAt) < SENDER_KEY_LIFETIME_MS;
  if (isYoung && tx.senderKeys.hasOwn(held.distributionId) && !hasLeftHolder(tx, held)) return held;
  const fresh = { distributionId: randomUUID(), createdAt: tx.now, holders: {} };
  tx.distributions.set(groupId, fresh);
  return fresh;
}

export function holdsKey({ holders }: Distribution, accountId: string, devices: readonly DeviceRef[]): boolean {
  return devices.every((device) => holders[accountId]?.includes(labelOf(device)));
}

/** The Relay has accepted pre-messages for these devices. */
export function noteHolders(
  tx: Tx,
  accepted: readonly { readonly job: Job; readonly devices: readonly DeviceRef[] }[],
): void {
  const groupId = accepted[0]?.job.groupId;
  const held = groupId === undefined ? undefined : tx.distributions.get(groupId);
  if (groupId === undefined || !held) return;
  const holders = { ...held.holders };
  for (const { job, devices } of accepted.filter(({ job }) => job.distributionId === held.distributionId)) {
    holders[job.accountId] = [
      ...new Set([
        ...(holders[job.accountId] ?? []).map((label) => label.replace(IN_DOUBT, '')),
        ...devices.map(labelOf),
      ]),
    ];
  }
  tx.distributions.set(groupId, { ...held, holders });
}

export function doubtHolder(tx: Tx, groupId: string, { accountId, deviceId }: DeviceAddress): void {
  const held = tx.distributions.get(groupId);
  const labels = held?.holders[accountId]?.map((label) =>
    label.startsWith(`${deviceId}:`) ? IN_DOUBT + label : label,
  );
  if (held && labels) tx.distributions.set(groupId, { ...held, holders: { ...held.holders, [accountId]: labels } });
}
