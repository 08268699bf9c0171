import { gcmsiv } from '@noble/ciphers/aes.js';
import { concatBytes, randomBytes } from '@noble/hashes/utils.js';
import { type Bytes, fromUtf8, toUtf8 } from '../../../core/bytes.js';

/** A sealed value is its kind, a nonce, and its AES-256-GCM-SIV ciphertext. The kind is authenticated. */
export interface ValueCipher {
  /** With `isCompared` the nonce is fixed. Under GCM-SIV, that reveals which values are equal, and no more. */
  seal(value: string | Bytes, isCompared?: boolean): Bytes;
  /** Throws if the key is wrong or the value is damaged. */
  unseal(sealed: Uint8Array): string | Bytes;
}

const TEXT = Uint8Array.of(1);
const BLOB = Uint8Array.of(2);
const NONCE_BYTES = 12;

export function valueCipher(key: Bytes): ValueCipher {
  return {
    seal(value, isCompared) {
      const [kind, plaintext] = typeof value === 'string' ? [TEXT, toUtf8(value)] : [BLOB, value];
      const nonce = isCompared ? new Uint8Array(NONCE_BYTES) : randomBytes(NONCE_BYTES);
      return concatBytes(kind, nonce, gcmsiv(key, nonce, kind).encrypt(plaintext));
    },
    unseal(sealed) {
      const [kind, nonce] = [sealed.subarray(0, 1), sealed.subarray(1, 1 + NONCE_BYTES)];
      const plaintext = gcmsiv(key, nonce, kind).decrypt(sealed.subarray(1 + NONCE_BYTES));
      return kind[0] === TEXT[0] ? fromUtf8(plaintext) : plaintext;
    },
  };
}
