import {
  Aes256GcmSiv,
  Fingerprint,
  KEMKeyPair,
  KyberPreKeyRecord,
  PreKeyRecord,
  PrivateKey,
  PublicKey,
  SignedPreKeyRecord,
} from '@signalapp/libsignal-client';
import { type Bytes, toUtf8 } from '../../core/bytes.js';
import type { AccountKey, Engine } from '../engine.js';
import { parse, unlessRefused } from './stores.js';

const FINGERPRINT_ITERATIONS = 5200;
const FINGERPRINT_VERSION = 2;

const sideOf = ({ accountId, identityKey }: AccountKey): [Bytes, PublicKey] => [
  toUtf8(accountId),
  PublicKey.deserialize(identityKey),
];

export const keys = {
  newPrivateKey: () => PrivateKey.generate().serialize(),
  publicKeyOf: (privateKey) => PrivateKey.deserialize(privateKey).getPublicKey().serialize(),
  isPublicKey: (key) => parse(PublicKey, key)?.serialize().length === key.length,
  sign: (privateKey, message) => PrivateKey.deserialize(privateKey).sign(message),
  verify: (publicKey, message, signature) => !!parse(PublicKey, publicKey)?.verify(message, signature),

  safetyNumber: (a, b) =>
    Fingerprint.new(FINGERPRINT_ITERATIONS, FINGERPRINT_VERSION, ...sideOf(a), ...sideOf(b))
      .displayableFingerprint()
      .toString(),

  newPreKey(identityPrivateKey, keyId, signed) {
    const identity = PrivateKey.deserialize(identityPrivateKey);
    const ec = PrivateKey.generate();
    const ecPublic = ec.getPublicKey();
    const kyber = KEMKeyPair.generate();
    const ecRecord = signed
      ? SignedPreKeyRecord.new(keyId, 0, ecPublic, ec, identity.sign(ecPublic.serialize()))
      : PreKeyRecord.new(keyId, ecPublic, ec);
    const kyberRecord = KyberPreKeyRecord.new(keyId, 0, kyber, identity.sign(kyber.getPublicKey().serialize()));
    return { keyId, signed, ec: ecRecord.serialize(), kyber: kyberRecord.serialize() };
  },

  publicPreKey({ keyId, signed, ec, kyber }) {
    const ecRecord = (signed ? SignedPreKeyRecord : PreKeyRecord).deserialize(ec);
    const kyberRecord = KyberPreKeyRecord.deserialize(kyber);
    return {
      keyId,
      publicKey: ecRecord.publicKey().serialize(),
      ...(ecRecord instanceof SignedPreKeyRecord && { signature: ecRecord.signature() }),
      kyberKey: kyberRecord.publicKey().serialize(),
      kyberSignature: kyberRecord.signature(),
    };
  },

  encryptBox: (key, nonce, plaintext, associated) => Aes256GcmSiv.new(key).encrypt(plaintext, nonce, associated),
  decryptBox: (key, nonce, ciphertext, associated) =>
    unlessRefused(() => Aes256GcmSiv.new(key).decrypt(ciphertext, nonce, associated)),
} satisfies Partial<Engine>;
