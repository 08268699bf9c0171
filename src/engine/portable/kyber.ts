import { sha3_256, shake256 } from '@noble/hashes/sha3.js';
import { ml_kem1024 } from '@noble/post-quantum/ml-kem.js';
import type { Bytes } from '../../core/bytes.js';
import { byte, concat } from './primitives.js';
import type { Randomness } from './randomness.js';
import { check } from './refusal.js';

// Kyber1024 of round 3 is ML-KEM-1024 with a hash before and after. Keys and ciphertexts begin with a type byte.

const KYBER_TYPE = 8;

const typed = (raw: Bytes): Bytes => concat(byte(KYBER_TYPE), raw);

/** ML-KEM checks the length. */
function untyped(bytes: Bytes): Bytes {
  check(bytes[0] === KYBER_TYPE, 'The key encapsulation is not Kyber1024');
  return bytes.subarray(1);
}

const secretOf = (key: Bytes, ciphertext: Bytes): Bytes => shake256(concat(key, sha3_256(ciphertext)), { dkLen: 32 });

export function newKyberKeys(random: Randomness): { publicKey: Bytes; privateKey: Bytes } {
  const { publicKey, secretKey } = ml_kem1024.keygen(random.bytes(64));
  return { publicKey: typed(publicKey), privateKey: typed(secretKey) };
}

export function encapsulate(publicKey: Bytes, random: Randomness): { ciphertext: Bytes; secret: Bytes } {
  const { cipherText, sharedSecret } = ml_kem1024.encapsulate(untyped(publicKey), sha3_256(random.bytes(32)));
  return { ciphertext: typed(cipherText), secret: secretOf(sharedSecret, cipherText) };
}

export function decapsulate(privateKey: Bytes, ciphertext: Bytes): Bytes {
  const raw = untyped(ciphertext);
  return secretOf(ml_kem1024.decapsulate(raw, untyped(privateKey)), raw);
}
