// The encryption of attachments: the STREAM construction of Hoang, Reyhanitabar, Rogaway and Vizár, over AES-256-GCM.
// docs/attachments.md describes the format.

import { bytesToHex, concatBytes, equalBytes } from '@noble/ciphers/utils.js';
import type * as t from 'io-ts';
import { type Bytes, fromBase64, toBase64, viewOf } from '../core/bytes.js';
import { SealstreamError } from '../core/errors.js';
import { attachmentId, HASH_BYTES, type Layout, layoutOf, MAX_FILE_BYTES, paddedSize } from '../wire/attachments.js';
import { integer, shape, text } from '../wire/codec.js';
import { MAX_CONTENT_TYPE_LENGTH, MAX_FILE_NAME_LENGTH } from './limits.js';
import { randomBytes } from './random.js';

/** What a message says of one file. */
export interface Pointer {
  readonly id: string;
  /** Without the padding. */
  readonly size: number;
  readonly contentType: string;
  readonly name?: string;
  readonly key: string;
  /** Of the list of the parts' hashes. GCM alone would let anyone who has the key forge a part. */
  readonly digest: string;
}

const KEY_BYTES = 32;
const NONCE_BYTES = 12;
const base64Of32Bytes = text(44, 44, /^[A-Za-z0-9+/]+=$/);

export const pointer: t.Type<Pointer> = shape(
  {
    id: attachmentId,
    size: integer(1, MAX_FILE_BYTES),
    contentType: text(0, MAX_CONTENT_TYPE_LENGTH),
    key: base64Of32Bytes,
    digest: base64Of32Bytes,
  },
  { name: text(0, MAX_FILE_NAME_LENGTH) },
);

export const newFileSecrets = (): Pick<Pointer, 'id' | 'key'> => ({
  id: bytesToHex(randomBytes(16)),
  key: toBase64(randomBytes(KEY_BYTES)),
});

function invalidAttachment(problem: string): SealstreamError {
  return new SealstreamError('ATTACHMENT_INVALID', `The attachment is not what its message says: ${problem}`);
}

const sha256 = async (bytes: Bytes): Promise<Bytes> => new Uint8Array(await crypto.subtle.digest('SHA-256', bytes));

/** Encrypts and decrypts the parts of one file, in any order. */
export class FileCipher {
  readonly layout: Layout;
  readonly #size = new Uint8Array(8);
  readonly #key: Promise<CryptoKey>;

  constructor({ key, size }: Pick<Pointer, 'key' | 'size'>) {
    this.layout = layoutOf(paddedSize(size));
    viewOf(this.#size).setBigUint64(0, BigInt(size));
    this.#key = crypto.subtle.importKey('raw', fromBase64(key), 'AES-GCM', false, ['encrypt', 'decrypt']);
  }

  /** `content` is the file's bytes for this part. Where the file has ended, zeros are added. */
  async encryptPart(index: number, content: Bytes): Promise<{ part: Bytes; hash: Bytes }> {
    const { contentBytes, paddedSize } = this.layout;
    const missing = Math.min(contentBytes, paddedSize - index * contentBytes) - content.length;
    const padded = missing > 0 ? concatBytes(content, new Uint8Array(missing)) : content;
    const [part, hash] = await Promise.all([this.#encrypt(index, padded), sha256(padded)]);
    return { part, hash };
  }

  async encryptHashes(hashes: Bytes): Promise<{ part: Bytes; digest: string }> {
    return { part: await this.#encrypt(this.layout.lastPart, hashes), digest: toBase64(await sha256(hashes)) };
  }

  decryptHashes(part: Bytes, digest: string): Promise<Bytes> {
    return this.#decrypt(this.layout.lastPart, part, fromBase64(digest));
  }

  /** Gives the content with its padding. */
  decryptPart(index: number, part: Bytes, hashes: Bytes): Promise<Bytes> {
    return this.#decrypt(index, part, hashes.subarray(index * HASH_BYTES, (index + 1) * HASH_BYTES));
  }

  async #encrypt(index: number, content: Bytes): Promise<Bytes> {
    return new Uint8Array(await crypto.subtle.encrypt(this.#parameters(index), await this.#key, content));
  }

  async #decrypt(index: number, part: Bytes, hash: Bytes): Promise<Bytes> {
    if (part.length !== this.layout.partBytes(index)) throw invalidAttachment(`part ${index} has the wrong size`);
    const decrypted = await crypto.subtle
      .decrypt(this.#parameters(index), await this.#key, part)
      .catch(() => undefined);
    const content = decrypted && new Uint8Array(decrypted);
    if (content && equalBytes(await sha256(content), hash)) return content;
    throw invalidAttachment(`part ${index} fails its check`);
  }

  /** The nonce needs no random prefix, since a key serves one file. */
  #parameters(index: number): AesGcmParams {
    const iv = new Uint8Array(NONCE_BYTES);
    viewOf(iv).setUint32(NONCE_BYTES - 5, index);
    iv[NONCE_BYTES - 1] = Number(index === this.layout.lastPart);
    return { name: 'AES-GCM', iv, additionalData: this.#size };
  }
}
