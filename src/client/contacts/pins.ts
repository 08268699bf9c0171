import { safetyNumberOf } from '../../crypto/identity.js';
import type { Contact } from '../../store/contacts.js';
import type { DeviceRef } from '../../wire/keys.js';
import type { IdentityChange } from '../api.js';
import type { Context, Tx } from '../context.js';

/** Under the newest key that we know, since that is the number which the contact sees. */
export function describeIdentity(
  { self }: Context,
  { accountId, name, identityKey, changedKey }: Contact,
): IdentityChange {
  return {
    account: name ?? accountId,
    safetyNumber: safetyNumberOf(self, { accountId, identityKey: changedKey ?? identityKey }),
  };
}

/** Records a key that differs from the pin. The app hears of each new key once. */
export function noteChangedKey(context: Context, tx: Tx, contact: Contact, changedKey: string): void {
  if (contact.changedKey === changedKey) return;
  const change = describeIdentity(context, tx.contacts.set({ ...contact, changedKey }));
  tx.afterCommit(() => context.facts.identityChanged$.next(change));
}

/** Moves the pin. All that we knew under the old key goes with it. */
export function repin(context: Context, tx: Tx, accountId: string, identityKey: string): void {
  tx.contacts.set({ accountId, name: tx.contacts.get(accountId)?.name, identityKey });
  tx.sessions.forget(accountId);
  tx.afterCommit(() => context.facts.identityTrusted$.next());
}

/** An account's devices as we post to them: each once, and never this device. */
export function deviceList({ self }: Context, accountId: string, devices: readonly DeviceRef[]): DeviceRef[] {
  const byId = new Map(devices.map(({ deviceId, registrationId }) => [deviceId, { deviceId, registrationId }]));
  if (accountId === self.accountId) byId.delete(self.deviceId);
  return [...byId.values()].sort((a, b) => a.deviceId - b.deviceId);
}
