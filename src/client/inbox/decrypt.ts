import { decryptionFailed, invalidEnvelope, isGroupCiphertext } from '../../crypto/ciphertext.js';
import type { OpenedEnvelope } from '../../crypto/envelopes.js';
import { accountIdOf, isAccountName } from '../../wire/account-name.js';
import { registrationId as validRegistrationId } from '../../wire/keys.js';
import { DEVICES_PER_ACCOUNT } from '../../wire/limits.js';
import { checkNotRejected, deviceList, noteChangedKey, repin } from '../contacts/pins.js';
import { type Payload, readPayload } from '../content/payload.js';
import { type Plaintext, readPlaintext } from '../content/plaintext.js';
import type { Context, Tx } from '../context.js';

export interface Decrypted extends Payload {
  readonly plaintext: Plaintext;
  readonly senderName: string;
}

export interface Decrypting {
  readonly ephemeral: boolean;
  /** A new identity key that the app has just trusted. */
  readonly trustedKey?: string;
}

/**
 * Decrypts an envelope, and checks who it is from. Nothing is kept unless all is well: it throws `INVALID_ENVELOPE`,
 * `IDENTITY_REJECTED` or `DECRYPTION_FAILED`, or gives `untrusted` when the sender has a new identity.
 */
export async function decrypt(
  context: Context,
  tx: Tx,
  envelope: OpenedEnvelope,
  how: Decrypting,
): Promise<Decrypted | 'untrusted'> {
  const { sender, ciphertext, certifiedKey } = envelope;
  const contact = tx.contacts.get(sender.accountId);
  checkNotRejected(contact, certifiedKey);
  const isShared = isGroupCiphertext(ciphertext) && !how.ephemeral;
  const trial = await (isShared
    ? tx.senderKeys.decrypt(sender, ciphertext)
    : tx.sessions.decrypt(sender, how.ephemeral ? 'ephemeral-in' : 'durable', ciphertext));

  // A sender key came over a session with the pinned identity, and is deleted when the pin moves.
  const identityKey = trial.identityKey ?? contact?.identityKey;
  if (!identityKey) throw decryptionFailed();
  if ((certifiedKey ?? identityKey) !== identityKey) throw invalidEnvelope('its certificate names another identity');
  checkNotRejected(contact, identityKey);

  const plaintext = readPlaintext(trial.plaintext);
  // The Relay changed the serial or the channel. The true message can still be asked for.
  if (plaintext.serial !== envelope.serial || plaintext.ephemeral !== how.ephemeral) throw decryptionFailed();
  const payload = readPayload(plaintext.payload);
  if (!payload) throw invalidEnvelope('its content is of an unknown kind, or ill-formed');
  const { content } = payload;
  if (
    content.from !== contact?.name &&
    !(isAccountName(content.from) && accountIdOf(content.from) === sender.accountId)
  ) {
    throw invalidEnvelope('it names another sender');
  }
  if (isShared && (content.kind !== 'message' || content.group?.groupId !== trial.groupId)) {
    throw invalidEnvelope('its sender key belongs to another group');
  }
  const name = content.from;

  if (contact && contact.identityKey !== identityKey) {
    if (sender.accountId === context.self.accountId) throw invalidEnvelope('it poses as a device of this account');
    if (identityKey !== how.trustedKey) {
      noteChangedKey(context, tx, { ...contact, name }, identityKey);
      // An ephemeral message may have overtaken mail that only the old sessions can open, so it moves no pin.
      if (context.config.identityPolicy === 'block' || how.ephemeral) return 'untrusted';
    }
    repin(context, tx, sender.accountId, identityKey);
    return decrypt(context, tx, envelope, how);
  }

  trial.keep();
  const { accountId, deviceId } = sender;
  const { registrationId } = trial;
  const known = contact?.devices ?? [];
  const isNewDevice =
    validRegistrationId.is(registrationId) &&
    !known.some((device) => device.deviceId === deviceId && device.registrationId === registrationId);
  if (isNewDevice || contact?.accessKey !== plaintext.accessKey || contact.name !== name) {
    const devices = isNewDevice
      ? deviceList(context, accountId, [...known, { deviceId, registrationId }])
      : contact?.devices;
    const isPossible = (devices?.length ?? 0) <= DEVICES_PER_ACCOUNT;
    tx.contacts.set({
      ...contact,
      accountId,
      name,
      identityKey,
      accessKey: plaintext.accessKey,
      devices: isPossible ? devices : undefined,
    });
  }
  if (trial.spendsPreKey) tx.afterCommit(() => context.facts.preKeyUsed$.next());
  return { plaintext, senderName: name, ...payload };
}
