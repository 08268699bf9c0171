import { SealstreamError } from '../../core/errors.js';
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

export function checkNotRejected(contact: Contact | undefined, key: string | undefined): void {
  if (key === undefined || !contact?.rejectedKeys?.includes(key)) return;
  const name = JSON.stringify(contact.name ?? contact.accountId);
  throw new SealstreamError('IDENTITY_REJECTED', `The key that is offered for ${name} is one that was rejected`);
}

/** Moves the pin. All that we knew under the old key goes with it. */
export function repin(context: Context, tx: Tx, accountId: string, identityKey: string): void {
  const contact = tx.contacts.get(accountId);
  const moves = contact?.identityKey !== identityKey;
  const kept = moves ? { name: contact?.name, rejectedKeys: contact?.rejectedKeys } : contact;
  tx.contacts.set({ ...kept, accountId, identityKey, trusted: true, changedKey: undefined });
  if (moves) tx.sessions.forget(accountId);
  tx.afterCommit(() => context.facts.identityTrusted$.next());
}

/** An account's devices as we post to them: each once, and never this device. */
export function deviceList({ self }: Context, accountId: string, devices: readonly DeviceRef[]): DeviceRef[] {
  const byId = new Map(devices.map(({ deviceId, registrationId }) => [deviceId, { deviceId, registrationId }]));
  if (accountId === self.accountId) byId.delete(self.deviceId);
  return [...byId.values()].sort((a, b) => a.deviceId - b.deviceId);
}
