import { concatBytes } from '@noble/hashes/utils.js';
import { fromBase64, fromUtf8, toBase64, toUtf8 } from '../core/bytes.js';
import type { Engine } from '../engine/engine.js';
import { randomBytes } from './random.js';

const NONCE_BYTES = 12;

export function newBoxKey(): string {
  return toBase64(randomBytes(32));
}

/** Encrypts text that rests on the Relay. `purpose` is authenticated, so that one kind cannot pass for another. */
export function lockBox(engine: Engine, key: string, purpose: string, text: string): string {
  const nonce = randomBytes(NONCE_BYTES);
  return toBase64(concatBytes(nonce, engine.encryptBox(fromBase64(key), nonce, toUtf8(text), toUtf8(purpose))));
}

export function unlockBox(engine: Engine, key: string, purpose: string, box: string): string | undefined {
  const bytes = fromBase64(box);
  const [nonce, ciphertext] = [bytes.subarray(0, NONCE_BYTES), bytes.subarray(NONCE_BYTES)];
  const text = engine.decryptBox(fromBase64(key), nonce, ciphertext, toUtf8(purpose));
  return text && fromUtf8(text);
}
