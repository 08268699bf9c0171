// The encryption of an archive: the STREAM construction over AES-256-GCM, under a key from scrypt.
// docs/conversations.md describes the format.

import { equalBytes } from '@noble/ciphers/utils.js';
import { scryptAsync } from '@noble/hashes/scrypt.js';
import { concatBytes } from '@noble/hashes/utils.js';
import type { FileSource } from '../core/blobs.js';
import { type Bytes, toUtf8, viewOf } from '../core/bytes.js';
import { SealstreamError } from '../core/errors.js';
import { randomBytes } from './random.js';

const MAGIC = toUtf8('Sealstream archive\n');
const VERSION = 1;
const SALT_BYTES = 16;
const HEADER_BYTES = MAGIC.length + 2 + SALT_BYTES;
const LENGTH_BYTES = 4;
const NONCE_BYTES = 12;
const MAX_FRAME_BYTES = 16 * 1024 * 1024;

/** The binary logarithm of scrypt's N. A passphrase takes 64 MiB, and a random key needs no hardening. */
export const COST = { passphrase: 16, randomKey: 1 } as const;
/** A header cannot make us spend more than 256 MiB. */
const MAX_COST = 18;

export function archiveInvalid(problem: string): SealstreamError {
  return new SealstreamError('ARCHIVE_INVALID', `The archive cannot be imported: ${problem}`);
}

/** Encrypts and decrypts the frames of one archive. Each is bound to the header, to its place and to being the last. */
export class ArchiveCipher {
  private constructor(
    readonly header: Bytes,
    private readonly key: CryptoKey,
  ) {}

  static create(passphrase: string, cost: number): Promise<ArchiveCipher> {
    return ArchiveCipher.#derive(concatBytes(MAGIC, Uint8Array.of(VERSION, cost), randomBytes(SALT_BYTES)), passphrase);
  }

  static async open(archive: FileSource, passphrase: string): Promise<ArchiveCipher> {
    const header = await bytesOf(archive, 0, Math.min(archive.size, HEADER_BYTES));
    const [version = 0, cost = 0] = header.subarray(MAGIC.length);
    if (!equalBytes(header.subarray(0, MAGIC.length), MAGIC)) throw archiveInvalid('it is not a Sealstream archive');
    if (version > VERSION) {
      const message = `The archive has version ${version}, and this release reads up to ${VERSION}. Upgrade sealstream`;
      throw new SealstreamError('ARCHIVE_VERSION', message);
    }
    if (header.length < HEADER_BYTES || cost < 1 || cost > MAX_COST) throw archiveInvalid('its header is damaged');
    return ArchiveCipher.#derive(header, passphrase);
  }

  static async #derive(header: Bytes, passphrase: string): Promise<ArchiveCipher> {
    const cost = { N: 2 ** viewOf(header).getUint8(MAGIC.length + 1), r: 8, p: 2, dkLen: 32 };
    const key = await scryptAsync(toUtf8(passphrase.normalize('NFC')), header.subarray(-SALT_BYTES), cost);
    return new ArchiveCipher(
      header,
      await crypto.subtle.importKey('raw', key, 'AES-GCM', false, ['encrypt', 'decrypt']),
    );
  }

  /** Gives the frame's length, and then its ciphertext. */
  async writeFrame(index: number, isLast: boolean, content: Bytes): Promise<Bytes> {
    const ciphertext = new Uint8Array(await crypto.subtle.encrypt(this.#parameters(index, isLast), this.key, content));
    const frame = concatBytes(new Uint8Array(LENGTH_BYTES), ciphertext);
    viewOf(frame).setUint32(0, ciphertext.length);
    return frame;
  }

  /** Reads the frame that starts at `offset`, and gives where it ends. The last one ends where the archive does. */
  async readFrame(archive: FileSource, index: number, offset: number): Promise<{ content: Bytes; end: number }> {
    const start = offset + LENGTH_BYTES;
    const end = start + viewOf(await bytesOf(archive, offset, start)).getUint32(0);
    if (end - start > MAX_FRAME_BYTES) throw archiveInvalid('it is damaged');
    const ciphertext = await bytesOf(archive, start, end);
    const parameters = this.#parameters(index, end === archive.size);
    const content = await crypto.subtle.decrypt(parameters, this.key, ciphertext).catch(() => undefined);
    if (content) return { content: new Uint8Array(content), end };
    // An archive has at least two frames.
    if (index > 0 || end === archive.size) throw archiveInvalid('it is damaged, or cut short');
    throw new SealstreamError(
      'ARCHIVE_PASSPHRASE',
      'The passphrase does not open the archive, or its start is damaged',
    );
  }

  /** The nonce needs no random prefix, since the salt makes a key serve one archive. */
  #parameters(index: number, isLast: boolean): AesGcmParams {
    const iv = new Uint8Array(NONCE_BYTES);
    viewOf(iv).setUint32(NONCE_BYTES - 5, index);
    iv[NONCE_BYTES - 1] = Number(isLast);
    return { name: 'AES-GCM', iv, additionalData: this.header };
  }
}

async function bytesOf(archive: FileSource, start: number, end: number): Promise<Bytes> {
  if (end > archive.size) throw archiveInvalid('it is damaged, or cut short');
  const bytes = await archive
    .slice(start, end)
    .arrayBuffer()
    .catch(() => undefined);
  if (bytes?.byteLength === end - start) return new Uint8Array(bytes);
  throw archiveInvalid('its file has changed or gone since it was opened');
}
