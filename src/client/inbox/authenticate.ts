import type { OpenedEnvelope } from '../../protocol/envelopes.js';
import { decryptionFailed, invalidEnvelope } from '../../protocol/errors.js';
import type { Contact } from '../../store/contacts.js';
import { registrationId as validRegistrationId } from '../../wire/keys.js';
import { DEVICES_PER_ACCOUNT } from '../../wire/limits.js';
import type { Tx } from '../client-store.js';
import { contactOf, deviceList, rejectionOf } from '../pins.js';
import type { Decrypted } from './decrypt.js';
import type { InboxDeps } from './work.js';

/** An envelope decrypted under another key than the pinned one. Throwing this discards the decryption. */
export class NewIdentity extends Error {
  constructor(
    readonly contact: Contact,
    readonly identityKey: string,
  ) {
    super('The sender has a new identity');
  }
}

/**
 * Checks a decrypted envelope against its sender's pin, which a first message sets, and notes what it tells of the
 * sender. Throws {@link NewIdentity}, `INVALID_ENVELOPE`, `IDENTITY_REJECTED` or `DECRYPTION_FAILED`.
 */
export function authenticate(
  { self, events }: Pick<InboxDeps, 'self' | 'events'>,
  tx: Tx,
  { sender, certifiedKey }: OpenedEnvelope,
  decrypted: Decrypted,
): void {
  const { accountId, deviceId } = sender;
  const stored = contactOf(self, tx, accountId);
  // Only a session with the pinned identity is ever stored, so a message within one mends a damaged row.
  const provesPin = stored?.identityKey === '' && decrypted.identityKey && decrypted.registrationId === undefined;
  const contact = provesPin ? tx.contacts.set({ ...stored, identityKey: decrypted.identityKey }) : stored;
  // A sender key came over a session with the pinned identity, and is deleted when the pin moves.
  const identityKey = decrypted.identityKey ?? contact?.identityKey;
  if (!identityKey) throw decryptionFailed();
  if ((certifiedKey ?? identityKey) !== identityKey) throw invalidEnvelope('its certificate names another identity');
  const rejection = rejectionOf(contact, identityKey);
  if (rejection) throw rejection;

  const { registrationId, fields, payload } = decrypted;
  const name = payload?.content.from ?? contact?.name;
  if (contact && contact.identityKey !== identityKey) {
    if (accountId === self.accountId) throw invalidEnvelope('it poses as a device of this account');
    throw new NewIdentity({ ...contact, name }, identityKey);
  }

  const known = contact?.devices ?? [];
  const isNewDevice =
    validRegistrationId.is(registrationId) &&
    !known.some((device) => device.deviceId === deviceId && device.registrationId === registrationId);
  const accessKey = fields?.accessKey ?? contact?.accessKey;
  const announces = fields && fields.capabilities !== contact?.capabilities?.[deviceId];
  if (contact && !isNewDevice && !announces && contact.accessKey === accessKey && contact.name === name) return;

  const devices = isNewDevice
    ? deviceList(self, accountId, [...known, { deviceId, registrationId }])
    : contact?.devices;
  tx.contacts.set({
    ...contact,
    ...{ accountId, name, identityKey, accessKey },
    devices: (devices?.length ?? 0) <= DEVICES_PER_ACCOUNT ? devices : undefined,
    capabilities: announces ? { ...contact?.capabilities, [deviceId]: fields.capabilities } : contact?.capabilities,
  });
  if (announces) events.inCommit.announced.fire(tx, sender);
}
