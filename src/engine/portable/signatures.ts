import { ed25519 } from '@noble/curves/ed25519.js';
import { bytesToNumberLE, numberToBytesLE } from '@noble/curves/utils.js';
import { sha512 } from '@noble/hashes/sha2.js';
import type { Bytes } from '../../core/bytes.js';
import { edwardsPointOf, rawOf, readPrivateKey, readPublicKey } from './curve.js';
import { byte, concat, equal, zeros } from './primitives.js';
import type { Randomness } from './randomness.js';
import { check } from './refusal.js';

// libsignal's variant of XEdDSA. An X25519 key lacks the sign of its Edwards point, so the signature's top bit has it.

const { BASE, Fn } = ed25519.Point;
const TOP_BIT = 1n << 255n;
const S_LIMIT = 1n << 253n;
const NONCE_PREFIX = concat(byte(0xfe), zeros(31).fill(0xff));

const hashToScalar = (...parts: Uint8Array[]): bigint => Fn.create(bytesToNumberLE(sha512(concat(...parts))));

export function sign(privateKey: Bytes, message: Bytes, random: Randomness): Bytes {
  const key = readPrivateKey(privateKey);
  const a = Fn.create(bytesToNumberLE(key));
  const A = BASE.multiply(a).toBytes();
  const r = hashToScalar(NONCE_PREFIX, key, message, random.bytes(64));
  const R = BASE.multiply(r).toBytes();
  const s = Fn.add(r, Fn.mul(hashToScalar(R, A, message), a));
  return concat(R, numberToBytesLE(s | (bytesToNumberLE(A) & TOP_BIT), 32));
}

/** Throws unless the signature holds. Unlike strict Ed25519, it takes an unreduced s, and ignores the cofactor. */
export function checkSignature(publicKey: Bytes, message: Bytes, signature: Bytes): void {
  check(signature.length === 64, 'A signature must have 64 bytes');
  const R = signature.subarray(0, 32);
  const signAndS = bytesToNumberLE(signature.subarray(32));
  const s = signAndS % TOP_BIT;
  check(s < S_LIMIT, 'A signature is out of range');
  const even = edwardsPointOf(bytesToNumberLE(rawOf(readPublicKey(publicKey))) % TOP_BIT);
  const A = signAndS & TOP_BIT ? even.negate() : even;
  const expected = BASE.multiplyUnsafe(Fn.create(s)).subtract(A.multiplyUnsafe(hashToScalar(R, A.toBytes(), message)));
  check(equal(expected.toBytes(), R), 'A signature is wrong');
}
