import { xchacha20poly1305 } from '@noble/ciphers/chacha.js';
import { hkdf } from '@noble/hashes/hkdf.js';
import { hmac } from '@noble/hashes/hmac.js';
import { sha256 } from '@noble/hashes/sha2.js';
import { concatBytes, randomBytes } from '@noble/hashes/utils.js';
import { type Bytes, fromUtf8, toUtf8 } from '../../../core/bytes.js';

/** An encrypted value is its kind, a nonce, and its XChaCha20-Poly1305 ciphertext. The kind is authenticated. */
export interface ValueCipher {
  /** With `isCompared` the nonce is a MAC of the value. That reveals which values are equal, and no more. */
  encrypt(value: string | Bytes, isCompared?: boolean): Bytes;
  /** Throws if the key is wrong or the value is damaged. */
  decrypt(encrypted: Uint8Array): string | Bytes;
}

const TEXT = Uint8Array.of(1);
const BLOB = Uint8Array.of(2);
const NONCE_BYTES = 24;

export function valueCipher(storeKey: Bytes, salt: Bytes): ValueCipher {
  const keyFor = (purpose: string): Bytes => hkdf(sha256, storeKey, salt, toUtf8(`sealstream store ${purpose}`), 32);
  const [key, nonceKey] = [keyFor('values'), keyFor('nonces')];
  return {
    encrypt(value, isCompared) {
      const [kind, plaintext] = typeof value === 'string' ? [TEXT, toUtf8(value)] : [BLOB, value];
      const nonce = isCompared
        ? hmac(sha256, nonceKey, concatBytes(kind, plaintext)).subarray(0, NONCE_BYTES)
        : randomBytes(NONCE_BYTES);
      return concatBytes(kind, nonce, xchacha20poly1305(key, nonce, kind).encrypt(plaintext));
    },
    decrypt(encrypted) {
      const [kind, nonce] = [encrypted.subarray(0, 1), encrypted.subarray(1, 1 + NONCE_BYTES)];
      const plaintext = xchacha20poly1305(key, nonce, kind).decrypt(encrypted.subarray(1 + NONCE_BYTES));
      return kind[0] === TEXT[0] ? fromUtf8(plaintext) : plaintext;
    },
  };
}
