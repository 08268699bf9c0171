import {
  KyberPreKeyRecord,
  type KyberPreKeyStore,
  PreKeyRecord,
  type PreKeyStore,
  SignedPreKeyRecord,
  type SignedPreKeyStore,
} from '@signalapp/libsignal-client';
import type { Bytes } from './bytes.js';
import type { PrivatePreKey, SessionStorage } from './key-storage.js';

interface PreKeyUse {
  readonly stores: PreKeyStore & SignedPreKeyStore & KyberPreKeyStore;
  /** libsignal turns a store's error into a generic one, but a full disk is not a bad message. */
  rethrowStorageFailure(): void;
  usesOneTimeKey(): boolean;
  /** Spends the keys that the decryption used. */
  spend(): void;
}

const readOnly = (): Promise<never> => Promise.reject(new Error('Decryption saves no prekey'));

/** libsignal's prekey stores for one decryption. Nothing is written until `spend()`. */
export function preKeyUse(storage: SessionStorage): PreKeyUse {
  const oneTimeKeyIds = new Set<number>();
  const baseKeys = new Map<number, Bytes>();
  const failures: unknown[] = [];

  function read<T>(query: () => T): T {
    try {
      return query();
    } catch (error) {
      failures.push(error);
      throw error;
    }
  }

  function load(keyId: number, signed?: boolean): PrivatePreKey {
    const key = read(() => storage.preKey(keyId));
    if (!key || key.signed !== (signed ?? key.signed)) throw new Error('No such prekey');
    return key;
  }

  const later = <T>(work: () => T): Promise<T> => Promise.resolve().then(work);

  return {
    stores: {
      getPreKey: (keyId) => later(() => PreKeyRecord.deserialize(load(keyId, false).ec)),
      getSignedPreKey: (keyId) => later(() => SignedPreKeyRecord.deserialize(load(keyId, true).ec)),
      getKyberPreKey: (keyId) => later(() => KyberPreKeyRecord.deserialize(load(keyId).kyber)),
      removePreKey: (keyId) => later(() => void oneTimeKeyIds.add(keyId)),
      markKyberPreKeyUsed: (keyId, _, baseKey) =>
        later(() => {
          if (!load(keyId).signed) return void oneTimeKeyIds.add(keyId);
          const bytes = baseKey.serialize();
          if (read(() => storage.hasBaseKey(keyId, bytes))) throw new Error('A replayed first message');
          baseKeys.set(keyId, bytes);
        }),
      savePreKey: readOnly,
      saveSignedPreKey: readOnly,
      saveKyberPreKey: readOnly,
    },
    rethrowStorageFailure(): void {
      if (failures.length > 0) throw failures[0];
    },
    usesOneTimeKey: () => oneTimeKeyIds.size > 0,
    spend(): void {
      oneTimeKeyIds.forEach((keyId) => storage.deletePreKey(keyId));
      baseKeys.forEach((baseKey, keyId) => storage.addBaseKey(keyId, baseKey));
    },
  };
}
