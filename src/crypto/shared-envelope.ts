import { randomUUID } from 'node:crypto';
import {
  processPreKeyBundle,
  ProtocolAddress,
  type PublicKey,
  sealedSenderMultiRecipientEncrypt,
  type SessionRecord,
  type UnidentifiedSenderMessageContent,
} from '@signalapp/libsignal-client';
import type { DeviceAddress } from '../wire/mailbox.js';
import { toBase64 } from './bytes.js';
import { publicKeyOf } from './identity.js';
import { identityStore, type LocalDevice, protocolAddress } from './local-device.js';
import { generatePreKey, preKeyBundle, publicSignedPreKey } from './prekeys.js';
import { scratchStore, type Sessions } from './sessions.js';

const ownRecords = new WeakMap<LocalDevice, SessionRecord | null>();

/** libsignal reads each recipient's registration id from a session, so this device needs one that says nothing else. */
async function ownRecord(local: LocalDevice): Promise<SessionRecord | null> {
  if (!ownRecords.has(local)) {
    const signedKey = publicSignedPreKey(generatePreKey(toBase64(local.identity.privateKey.serialize()), 1, true));
    const bundle = preKeyBundle(toBase64(local.identity.publicKey.serialize()), { ...local, signedKey });
    const scratch = scratchStore(null);
    const standIn = ProtocolAddress.new(randomUUID(), local.deviceId);
    await processPreKeyBundle(bundle, standIn, local.address, scratch, identityStore(local, { trusts: () => true }));
    ownRecords.set(local, scratch.record);
  }
  return ownRecords.get(local) ?? null;
}

/**
 * Seals one content for many devices. This device is always among them: the Relay knows the group, so a missing
 * device would tell it who sent the message.
 */
export async function sharedEnvelope(
  local: LocalDevice,
  sessions: Sessions,
  others: readonly (DeviceAddress & { readonly identityKey: string })[],
  content: UnidentifiedSenderMessageContent,
): Promise<string> {
  const own = { address: local, key: local.identity.publicKey, record: await ownRecord(local) };
  // Sorted, so that this device's place in the list tells nothing either.
  const all = [
    own,
    ...others.map((peer) => ({ address: peer, key: publicKeyOf(peer.identityKey), record: sessions.record(peer) })),
  ].sort(({ address: a }, { address: b }) =>
    a.accountId === b.accountId ? a.deviceId - b.deviceId : a.accountId < b.accountId ? -1 : 1,
  );
  const keys = new Map(all.map(({ address, key }) => [address.accountId, key]));
  const sealed = await sealedSenderMultiRecipientEncrypt({
    content,
    recipients: all.map(({ address }) => protocolAddress(address)),
    identityStore: identityStore(local, { keyOf: (address) => keys.get(address.name()) as PublicKey }),
    sessionStore: Object.assign(scratchStore(null), {
      getExistingSessions: () => Promise.resolve(all.map(({ record }) => record as SessionRecord)),
    }),
  });
  return toBase64(sealed);
}
