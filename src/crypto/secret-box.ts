import { randomBytes } from 'node:crypto';
import { Aes256GcmSiv } from '@signalapp/libsignal-client';
import { asBuffer, fromBase64 } from './bytes.js';

const NONCE_BYTES = 12;

export function newBoxKey(): string {
  return randomBytes(32).toString('base64');
}

/** Encrypts text that rests on the Relay. `purpose` is authenticated, so that one kind cannot pass for another. */
export function lockBox(key: string, purpose: string, text: string): string {
  const nonce = randomBytes(NONCE_BYTES);
  const locked = Aes256GcmSiv.new(fromBase64(key)).encrypt(Buffer.from(text), nonce, Buffer.from(purpose));
  return Buffer.concat([nonce, locked]).toString('base64');
}

export function unlockBox(key: string, purpose: string, box: string): string | undefined {
  const bytes = fromBase64(box);
  try {
    const cipher = Aes256GcmSiv.new(fromBase64(key));
    return asBuffer(
      cipher.decrypt(bytes.subarray(NONCE_BYTES), bytes.subarray(0, NONCE_BYTES), Buffer.from(purpose)),
    ).toString();
  } catch {
    return undefined;
  }
}
