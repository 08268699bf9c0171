import { setImmediate } from 'node:timers/promises';
import {
  IdentityChange,
  IdentityKeyPair,
  type IdentityKeyStore,
  PrivateKey,
  ProtocolAddress,
  type PublicKey,
  type SessionRecord,
  type SessionStore,
} from '@signalapp/libsignal-client';
import type { Bytes } from '../../core/bytes.js';
import type { Address, LocalDevice } from '../engine.js';

// libsignal reads and writes through stores. These hold what one call needs, and nothing outlives the call.

/** Runs a libsignal function that throws to refuse its input. */
export function unlessRefused<T>(run: () => T): T | undefined {
  try {
    return run();
  } catch {
    return undefined;
  }
}

export function parse<T>(type: { deserialize(bytes: Bytes): T }, bytes: Bytes | undefined): T | undefined {
  return bytes && unlessRefused(() => type.deserialize(bytes));
}

export const addressOf = ({ accountId, deviceId }: Address): ProtocolAddress =>
  ProtocolAddress.new(accountId, deviceId);

interface PeerIdentities {
  readonly trusts?: (key: PublicKey) => boolean;
  readonly keyOf?: (address: ProtocolAddress) => PublicKey | undefined;
}

/** It pins no key: the client does that, for each account. */
export function identityStore(local: LocalDevice, { trusts, keyOf }: PeerIdentities = {}): IdentityKeyStore {
  const privateKey = PrivateKey.deserialize(local.identityPrivateKey);
  let pair: IdentityKeyPair | undefined;
  return {
    getIdentityKey: () => Promise.resolve(privateKey),
    getIdentityKeyPair: () => Promise.resolve((pair ??= new IdentityKeyPair(privateKey.getPublicKey(), privateKey))),
    getLocalRegistrationId: () => Promise.resolve(local.registrationId),
    isTrustedIdentity: (_, key) => Promise.resolve(trusts?.(key) ?? false),
    saveIdentity: () => Promise.resolve(IdentityChange.NewOrUnchanged),
    getIdentity: (address) => Promise.resolve(keyOf?.(address) ?? null),
  };
}

/** Holds one record, and shows what libsignal saved. */
export function sessionStore(record?: SessionRecord): SessionStore & { record?: SessionRecord } {
  const store = {
    record,
    getSession: () => Promise.resolve(store.record ?? null),
    saveSession: (_: ProtocolAddress, saved: SessionRecord) => Promise.resolve(void (store.record = saved)),
    getExistingSessions: () => Promise.resolve([]),
  };
  return store;
}

const ITEMS_PER_TURN = 25;

/** libsignal's promises can chain with no turn of the event loop, so a long run of them makes room for other events. */
export function yieldNowAndThen(itemsDone: number): Promise<void> | undefined {
  return itemsDone > 0 && itemsDone % ITEMS_PER_TURN === 0 ? setImmediate() : undefined;
}
