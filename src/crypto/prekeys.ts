import {
  KEMKeyPair,
  KEMPublicKey,
  KyberPreKeyRecord,
  PreKeyBundle,
  PreKeyRecord,
  PrivateKey,
  SignedPreKeyRecord,
} from '@signalapp/libsignal-client';
import type { DeviceRef, PreKey, SignedPreKey } from '../wire/keys.js';
import { fromBase64, toBase64 } from './bytes.js';
import { privateKeyOf, publicKeyOf } from './identity.js';
import type { PrivatePreKey } from './key-storage.js';

/** What it takes to start a session with a device. */
export interface DeviceKeys extends DeviceRef {
  readonly signedKey: SignedPreKey;
  readonly oneTimeKey?: PreKey;
}

export function generatePreKey(identityPrivateKey: string, keyId: number, signed: boolean): PrivatePreKey {
  const identity = privateKeyOf(identityPrivateKey);
  const ec = PrivateKey.generate();
  const ecPublic = ec.getPublicKey();
  const kyber = KEMKeyPair.generate();
  const ecRecord = signed
    ? SignedPreKeyRecord.new(keyId, 0, ecPublic, ec, identity.sign(ecPublic.serialize()))
    : PreKeyRecord.new(keyId, ecPublic, ec);
  const kyberRecord = KyberPreKeyRecord.new(keyId, 0, kyber, identity.sign(kyber.getPublicKey().serialize()));
  return { keyId, signed, ec: ecRecord.serialize(), kyber: kyberRecord.serialize() };
}

export function publicPreKey({ keyId, signed, ec, kyber }: PrivatePreKey): PreKey {
  const kyberRecord = KyberPreKeyRecord.deserialize(kyber);
  return {
    keyId,
    publicKey: toBase64((signed ? SignedPreKeyRecord : PreKeyRecord).deserialize(ec).publicKey().serialize()),
    kyberKey: toBase64(kyberRecord.publicKey().serialize()),
    kyberSignature: toBase64(kyberRecord.signature()),
  };
}

export function publicSignedPreKey(key: PrivatePreKey): SignedPreKey {
  return { ...publicPreKey(key), signature: toBase64(SignedPreKeyRecord.deserialize(key.ec).signature()) };
}

export function preKeyBundle(
  identityKey: string,
  { deviceId, registrationId, signedKey, oneTimeKey }: DeviceKeys,
): PreKeyBundle {
  const kyber = oneTimeKey ?? signedKey;
  return PreKeyBundle.new(
    registrationId,
    deviceId,
    oneTimeKey?.keyId ?? null,
    oneTimeKey ? publicKeyOf(oneTimeKey.publicKey) : null,
    signedKey.keyId,
    publicKeyOf(signedKey.publicKey),
    fromBase64(signedKey.signature),
    publicKeyOf(identityKey),
    kyber.keyId,
    KEMPublicKey.deserialize(fromBase64(kyber.kyberKey)),
    fromBase64(kyber.kyberSignature),
  );
}
