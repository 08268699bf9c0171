import { fromBase64 } from '../core/bytes.js';
import { SealstreamError } from '../core/errors.js';
import type { AccountKey } from '../engine/engine.js';
import { CAPABILITIES, type Capability } from '../protocol/content.js';
import type { Contact } from '../store/contacts.js';
import type { Tables } from '../store/tables.js';
import { quoted } from '../wire/hidden-characters.js';
import type { DeviceRef } from '../wire/keys.js';
import type { IdentityChange } from './api.js';
import type { Tx } from './client-store.js';
import type { Self, Uses } from './core.js';

// A contact's identity key is pinned for the whole account, so that the Relay cannot slip in a device.

const accountKey = (accountId: string, key: string): AccountKey => ({ accountId, identityKey: fromBase64(key) });

/** Under the newest key that we know, since that is the number which the contact sees. */
export function describeIdentity({ self, engine }: Uses<'self' | 'engine'>, contact: Contact): IdentityChange {
  const { accountId, name = accountId, identityKey, changedKey = identityKey } = contact;
  const ours = accountKey(self.accountId, self.identityKey);
  return { account: name, safetyNumber: engine.safetyNumber(ours, accountKey(accountId, changedKey)) };
}

/** Records a key that differs from the pin. The app hears of each new key once. */
export function noteChangedKey(
  deps: Uses<'self' | 'engine' | 'events'>,
  tx: Tx,
  contact: Contact,
  changedKey: string,
): void {
  if (contact.changedKey === changedKey) return;
  const change = describeIdentity(deps, tx.contacts.set({ ...contact, changedKey }));
  tx.afterCommit(() => deps.events.identityChanged$.next(change));
}

/** A stored contact. Our own account's pin is known even if its row was damaged. */
export function contactOf(self: Self, { contacts }: Tables, accountId: string): Contact | undefined {
  const contact = contacts.get(accountId);
  if (accountId !== self.accountId || contact?.identityKey) return contact;
  return { ...contact, accountId, name: self.account, identityKey: self.identityKey };
}

export function rejectionOf(contact: Contact | undefined, key: string | undefined): SealstreamError | undefined {
  if (key === undefined || !contact?.rejectedKeys?.includes(key)) return undefined;
  const name = quoted(contact.name ?? contact.accountId);
  return new SealstreamError('IDENTITY_REJECTED', `The key that is offered for ${name} is one that was rejected`);
}

/** Moves the pin, and deletes all that we knew under the old key. Call it inside an operation on the account's keys. */
export function repin({ events }: Uses<'events'>, tx: Tx, accountId: string, identityKey: string): void {
  const contact = tx.contacts.get(accountId);
  const moves = contact?.identityKey !== identityKey;
  const kept = moves ? { name: contact?.name, rejectedKeys: contact?.rejectedKeys } : contact;
  const pinned = tx.contacts.set({ ...kept, accountId, identityKey, trusted: true, changedKey: undefined });
  if (moves) {
    tx.keys.deleteSessions(accountId);
    events.inCommit.pinMoved.fire(tx, pinned);
  }
  tx.afterCommit(() => events.identityDecided$.next());
}

/** An account's devices as we post to them: each once, and never this device. */
export function deviceList(self: Self, accountId: string, devices: readonly DeviceRef[]): DeviceRef[] {
  const byId = new Map(devices.map(({ deviceId, registrationId }) => [deviceId, { deviceId, registrationId }]));
  if (accountId === self.accountId) byId.delete(self.deviceId);
  return [...byId.values()].sort((a, b) => a.deviceId - b.deviceId);
}

/** Whether a device has announced a capability. Undefined if we have not heard from it. */
export function supports(contact: Contact | undefined, deviceId: number, capability: Capability): boolean | undefined {
  const bits = contact?.capabilities?.[deviceId];
  return bits === undefined ? undefined : (bits & CAPABILITIES[capability]) !== 0;
}
