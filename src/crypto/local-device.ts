import {
  IdentityChange,
  IdentityKeyPair,
  type IdentityKeyStore,
  ProtocolAddress,
  type PublicKey,
} from '@signalapp/libsignal-client';
import type { DeviceAddress } from '../wire/mailbox.js';
import { type AccountSecrets, type DeviceSecrets, privateKeyOf } from './identity.js';

/** This device, as libsignal needs it. */
export interface LocalDevice extends DeviceAddress {
  readonly address: ProtocolAddress;
  readonly identity: IdentityKeyPair;
  readonly registrationId: number;
}

export function protocolAddress({ accountId, deviceId }: DeviceAddress): ProtocolAddress {
  return ProtocolAddress.new(accountId, deviceId);
}

export type LocalSecrets = DeviceAddress &
  Pick<AccountSecrets, 'identityPrivateKey'> &
  Pick<DeviceSecrets, 'registrationId'>;

export function localDevice(self: LocalSecrets): LocalDevice {
  const { accountId, deviceId, registrationId } = self;
  const privateKey = privateKeyOf(self.identityPrivateKey);
  const identity = new IdentityKeyPair(privateKey.getPublicKey(), privateKey);
  return { accountId, deviceId, registrationId, identity, address: protocolAddress(self) };
}

interface PeerIdentities {
  readonly trusts?: (key: PublicKey) => boolean;
  readonly keyOf?: (address: ProtocolAddress) => PublicKey;
}

/** libsignal's view of identities for one call. It stores no pin: the client does that, per account. */
export function identityStore(local: LocalDevice, { trusts, keyOf }: PeerIdentities = {}): IdentityKeyStore {
  return {
    getIdentityKey: () => Promise.resolve(local.identity.privateKey),
    getIdentityKeyPair: () => Promise.resolve(local.identity),
    getLocalRegistrationId: () => Promise.resolve(local.registrationId),
    isTrustedIdentity: (_, key) => Promise.resolve(trusts?.(key) ?? false),
    saveIdentity: () => Promise.resolve(IdentityChange.NewOrUnchanged),
    getIdentity: (address) => Promise.resolve(keyOf?.(address) ?? null),
  };
}
