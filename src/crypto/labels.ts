import {
  type Cipher,
  createCipheriv,
  createDecipheriv,
  createHash,
  createHmac,
  type Decipher,
  hkdfSync,
  randomFillSync,
} from 'node:crypto';
import type { DeviceAddress } from '../wire/mailbox.js';
import { fromBase64 } from './bytes.js';

const BLOCK_BYTES = 16;
const LABEL_LENGTH = 22;

export function digest(text: string): string {
  return createHash('sha256').update(text).digest('base64url');
}

/** The id under which recipients see a message. No other device can produce it. */
export function messageIdOf(sender: DeviceAddress, clientMessageId: string, tag: string): string {
  return digest(JSON.stringify([sender.accountId, sender.deviceId, clientMessageId, tag])).slice(0, LABEL_LENGTH);
}

/** Names for our own sends that mean something to this device, and nothing to anybody else. */
export class Labels {
  readonly #tagKey: Buffer;
  readonly #cipher: Cipher;
  readonly #decipher: Decipher;

  constructor(secret: string) {
    const derive = (purpose: string): Buffer =>
      Buffer.from(hkdfSync('sha256', fromBase64(secret), '', `sealstream ${purpose} v1`, 32));
    this.#tagKey = derive('tag');
    // A post key is exactly one block with a random half, so the bare block cipher is all that it needs.
    this.#cipher = createCipheriv('aes-256-ecb', derive('post key'), null).setAutoPadding(false);
    this.#decipher = createDecipheriv('aes-256-ecb', derive('post key'), null).setAutoPadding(false);
  }

  /** Equal for equal sends, so it tells a repeat from a conflict long after the body is deleted. */
  tag(description: string, body: Uint8Array): string {
    return createHmac('sha256', this.#tagKey)
      .update(description)
      .update(body)
      .digest('base64url')
      .slice(0, LABEL_LENGTH);
  }

  /** A fresh idempotency key. A Relay receipt names it, and `serialOf` leads back to the send with no index. */
  postKey(serial: number): string {
    const block = randomFillSync(Buffer.allocUnsafe(BLOCK_BYTES));
    block.writeBigUInt64BE(BigInt(serial));
    return this.#cipher.update(block).toString('base64url');
  }

  serialOf(postKey: string): number | undefined {
    const block = Buffer.from(postKey, 'base64url');
    return block.length === BLOCK_BYTES ? Number(this.#decipher.update(block).readBigUInt64BE()) : undefined;
  }
}
