import type { Bytes } from '../../core/bytes.js';
import type { PrivatePreKey, PublicPreKey } from '../engine.js';
import { newPrivateKey, publicKeyOf } from './curve.js';
import { newKyberKeys } from './kyber.js';
import { copy, zeros } from './primitives.js';
import { bytes, defaulted, message, uint32 } from './protobuf.js';
import type { Randomness } from './randomness.js';
import { sign } from './signatures.js';

/** Of either kind of key. A one-time elliptic-curve key has no signature. */
export const PreKeyRecord = message({
  keyId: defaulted(1, uint32),
  publicKey: defaulted(2, bytes),
  privateKey: defaulted(3, bytes),
  signature: defaulted(4, bytes),
});

export function newPreKey(identityKey: Bytes, keyId: number, signed: boolean, random: Randomness): PrivatePreKey {
  const privateKey = newPrivateKey(random);
  const publicKey = publicKeyOf(privateKey);
  const signature = signed ? sign(identityKey, publicKey, random) : zeros(0);
  const kyber = newKyberKeys(random);
  return {
    keyId,
    signed,
    ec: PreKeyRecord.encode({ keyId, publicKey, privateKey, signature }),
    kyber: PreKeyRecord.encode({ keyId, ...kyber, signature: sign(identityKey, kyber.publicKey, random) }),
  };
}

export function publicPreKey(key: PrivatePreKey): PublicPreKey {
  const [ec, kyber] = [PreKeyRecord.decode(key.ec), PreKeyRecord.decode(key.kyber)];
  return {
    keyId: key.keyId,
    publicKey: copy(ec.publicKey),
    ...(key.signed && { signature: copy(ec.signature) }),
    kyberKey: copy(kyber.publicKey),
    kyberSignature: copy(kyber.signature),
  };
}
