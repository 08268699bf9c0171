import { sha3_256, sha3_512 } from '@noble/hashes/sha3.js';
import { genCrystals } from '@noble/post-quantum/_crystals.js';
import { ml_kem768 } from '@noble/post-quantum/ml-kem.js';
import { MlKem768 } from 'mlkem';
import { type Bytes, viewOf } from '../../../core/bytes.js';
import { concat, copy, equal, piecesOf, zeros } from '../primitives.js';
import type { Randomness } from '../randomness.js';
import { check, unlessRefused } from '../refusal.js';

// ML-KEM-768 (FIPS 203), in parts, so that both sides can send at once. The public key is a short `header` (its seed
// and its hash) and a long `ek`, and `dk` is the private key. Of the ciphertext, `ct1` needs only the header, and `ct2`
// needs ek. Between the two, the sender keeps its `noise`, in libsignal's layout: NTT(y), e2 and the message m.

export const HEADER_BYTES = 64;
export const EK_BYTES = 1152;
export const CT1_BYTES = 960;
export const CT2_BYTES = 128;
const SEED_BYTES = 32;
const RANK = 3;
const COEFFICIENTS = 256;

const newPoly = (length: number): Int16Array => new Int16Array(length);
const ring = genCrystals({ N: COEFFICIENTS, Q: 3329, F: 3303, ROOT_OF_UNITY: 17, brvBits: 7, isKyber: true, newPoly });

interface Noise {
  readonly y: readonly Int16Array[];
  readonly e1: readonly Int16Array[];
  readonly e2: Int16Array;
}

/**
 * ML-KEM's encryption, with the noise as an argument. No library offers that, so this overrides where `mlkem` samples
 * it. These methods are not its public API, which is why its version is pinned.
 */
class Encryptor extends MlKem768 {
  #noise?: Noise;

  sample(seed: Bytes): Noise {
    const y = super._sampleNoise1(seed, 0, RANK).map((poly) => poly.slice());
    const errors = super._sampleNoise2(seed, RANK, RANK + 1).map((poly) => poly.slice());
    return { y, e1: errors.slice(0, RANK), e2: errors[RANK] as Int16Array };
  }

  encrypt(publicKey: Bytes, m: Bytes, noise: Noise): Bytes {
    this.#noise = noise;
    return copy(this._encapCore(publicKey, m)[0]);
  }

  protected override _sampleNoise1(): Int16Array[] {
    // The library transforms these in place.
    return (this.#noise as Noise).y.map((poly) => poly.slice());
  }

  protected override _sampleNoise2(_seed: Uint8Array, offset: number): Int16Array[] {
    const { e1, e2 } = this.#noise as Noise;
    return offset === RANK ? [...e1] : [e2];
  }
}

const transformed = (poly: Int16Array, transform: (poly: Int16Array) => Int16Array): Int16Array =>
  transform(poly.map((coefficient) => ring.mod(coefficient))).map((coefficient) => ring.smod(coefficient));

function writePoly(poly: Int16Array): Bytes {
  const view = viewOf(zeros(2 * COEFFICIENTS));
  poly.forEach((coefficient, i) => view.setInt16(2 * i, coefficient, true));
  return new Uint8Array(view.buffer as ArrayBuffer);
}

const readPoly = (bytes: Bytes): Int16Array => newPoly(COEFFICIENTS).map((_, i) => viewOf(bytes).getInt16(2 * i, true));

export function newKeyPair(random: Randomness): { header: Bytes; ek: Bytes; dk: Bytes } {
  const { publicKey, secretKey } = random.kemKeyPair();
  const header = concat(publicKey.subarray(EK_BYTES), sha3_256(publicKey));
  return { header, ek: publicKey.subarray(0, EK_BYTES), dk: secretKey };
}

export function checkEk(header: Bytes, ek: Bytes): void {
  const publicKey = concat(ek, header.subarray(0, SEED_BYTES));
  check(equal(sha3_256(publicKey), header.subarray(SEED_BYTES)), 'A key does not have the hash in its header');
  // The library validates a key only by using it.
  const isInRange = unlessRefused(() => ml_kem768.encapsulate(publicKey, zeros(32)));
  check(isInRange, 'A key has a coefficient out of range');
}

export function encapsulateCt1(header: Bytes, random: Randomness): { ct1: Bytes; noise: Bytes; sharedSecret: Bytes } {
  const m = random.bytes(32);
  const secrets = sha3_512(concat(m, header.subarray(SEED_BYTES)));
  const encryptor = new Encryptor();
  const noise = encryptor.sample(secrets.subarray(32));
  // Zeros stand in for ek, on which ct1 does not depend.
  const ciphertext = encryptor.encrypt(concat(zeros(EK_BYTES), header.subarray(0, SEED_BYTES)), m, noise);
  const kept = [...noise.y.map((poly) => transformed(poly, ring.NTT.encode)), noise.e2];
  return {
    ct1: ciphertext.subarray(0, CT1_BYTES),
    noise: concat(...kept.map(writePoly), m),
    sharedSecret: secrets.subarray(0, 32),
  };
}

export function encapsulateCt2(ek: Bytes, noise: Bytes): Bytes {
  const kept = piecesOf(noise, 2 * COEFFICIENTS).map(readPoly);
  const y = kept.slice(0, RANK).map((poly) => transformed(poly, ring.NTT.decode));
  // Zeros stand in for the seed and for e1, on which ct2 does not depend.
  const e1 = y.map(() => newPoly(COEFFICIENTS));
  const publicKey = concat(ek, zeros(SEED_BYTES));
  const ciphertext = new Encryptor().encrypt(publicKey, noise.subarray(-32), { y, e1, e2: kept[RANK] as Int16Array });
  return ciphertext.subarray(CT1_BYTES);
}

export const decapsulate = (dk: Bytes, ct1: Bytes, ct2: Bytes): Bytes => ml_kem768.decapsulate(concat(ct1, ct2), dk);
