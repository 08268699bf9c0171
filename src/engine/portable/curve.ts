import { ed25519, x25519 } from '@noble/curves/ed25519.js';
import { bytesToNumberLE } from '@noble/curves/utils.js';
import { hexToBytes } from '@noble/hashes/utils.js';
import { type Bytes, viewOf } from '../../core/bytes.js';
import { SealstreamError } from '../../core/errors.js';
import { byte, concat, copy, equal, zeros } from './primitives.js';
import type { Randomness } from './randomness.js';
import { check, unlessRefused } from './refusal.js';

// Curve25519 keys. A public key is a type byte and the 32 raw bytes of X25519.

export const PUBLIC_KEY_BYTES = 33;
const KEY_TYPE = 5;
const PKCS8_PREFIX = hexToBytes('302e020100300506032b656e04220420');

export const fromRaw = (raw: Bytes): Bytes => concat(byte(KEY_TYPE), raw);
export const rawOf = (publicKey: Bytes): Bytes => publicKey.subarray(1);

const BASE_POINT = fromRaw(concat(byte(9), zeros(31)));

/** As libsignal does, it ignores bytes after the key. */
export function readPublicKey(bytes: Bytes): Bytes {
  check(bytes[0] === KEY_TYPE, 'A public key has the wrong type');
  check(bytes.length >= PUBLIC_KEY_BYTES, 'A public key is too short');
  return copy(bytes.subarray(0, PUBLIC_KEY_BYTES));
}

/** Clamps the key, as RFC 7748 does. */
export function readPrivateKey(bytes: Bytes): Bytes {
  check(bytes.length === 32, 'A private key must have 32 bytes');
  const key = copy(bytes);
  const view = viewOf(key);
  view.setUint8(0, view.getUint8(0) & 0b1111_1000);
  view.setUint8(31, (view.getUint8(31) & 0b0111_1111) | 0b0100_0000);
  return key;
}

export const newPrivateKey = (random: Randomness): Bytes => readPrivateKey(random.bytes(32));
export const publicKeyOf = (privateKey: Bytes): Bytes => fromRaw(x25519.getPublicKey(privateKey));

/** The Edwards point with the same y as the Montgomery point `u`, and an even x. It throws if there is none. */
export function edwardsPointOf(u: bigint): typeof ed25519.Point.BASE {
  const { Fp } = ed25519.Point;
  return ed25519.Point.fromBytes(Fp.toBytes(Fp.div(Fp.create(u - 1n), Fp.create(u + 1n))));
}

/** Whether no other encoding gives the same agreements. A replayed first message must not look like a new one. */
export function isCanonical(publicKey: Bytes): boolean {
  const u = bytesToNumberLE(rawOf(publicKey));
  return ed25519.Point.Fp.isValid(u) && !!unlessRefused(() => edwardsPointOf(u).isTorsionFree());
}

/** X25519 of one private key with any public key. */
export type Agree = (publicKey: Bytes) => Promise<Bytes>;

export interface KeyPair {
  readonly privateKey: Bytes;
  readonly publicKey: Bytes;
  readonly agree: Agree;
}

/** Agreements are most of the engine's work, and WebCrypto's are several times as fast as those in JavaScript. */
export async function agreeWith(privateKey: Bytes): Promise<Agree> {
  const ours = await importPrivateKey(concat(PKCS8_PREFIX, readPrivateKey(privateKey)));
  return async (publicKey) => {
    const theirs = await crypto.subtle.importKey('raw', rawOf(publicKey), 'X25519', true, []);
    const secret = new Uint8Array(await crypto.subtle.deriveBits({ name: 'X25519', public: theirs }, ours, 256));
    // WebCrypto must refuse this itself, but not every implementation has.
    check(!equal(secret, zeros(32)), 'A public key has a small order');
    return secret;
  };
}

async function importPrivateKey(pkcs8: Bytes): Promise<CryptoKey> {
  try {
    return await crypto.subtle.importKey('pkcs8', pkcs8, 'X25519', false, ['deriveBits']);
  } catch (cause) {
    throw new SealstreamError('UNSUPPORTED', "Sealstream needs WebCrypto's X25519, which is missing here", { cause });
  }
}

export async function keyPairOf(privateKey: Bytes): Promise<KeyPair> {
  const agree = await agreeWith(privateKey);
  return { privateKey, publicKey: fromRaw(await agree(BASE_POINT)), agree };
}
