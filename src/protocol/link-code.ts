import { hkdf } from '@noble/hashes/hkdf.js';
import { sha256 } from '@noble/hashes/sha2.js';
import { bytesToHex, hexToBytes } from '@noble/hashes/utils.js';
import { toBase64, toBase64Url, toUtf8 } from '../core/bytes.js';
import { SealstreamError } from '../core/errors.js';
import { randomBytes } from './random.js';

/** What a link code stands for. The Relay sees `linkId`, from which neither the code nor `key` follows. */
export interface LinkSecrets {
  readonly linkId: string;
  readonly key: string;
}

const CODE_BYTES = 16;

/** 128 random bits, as eight groups of four hex digits. */
export function newLinkCode(): string {
  return bytesToHex(randomBytes(CODE_BYTES)).replace(/(.{4})(?=.)/g, '$1-');
}

/** Takes a code as people retype it: in any case, with any spaces or dashes. */
export function linkSecrets(code: string): LinkSecrets {
  const digits = code.replace(/[\s\p{Pd}]/gu, '');
  if (!/^[0-9a-f]+$/i.test(digits) || digits.length !== CODE_BYTES * 2) {
    throw new SealstreamError('LINK_CODE_INVALID', 'A link code is eight groups of four hex digits');
  }
  const derive = (purpose: string): Uint8Array =>
    hkdf(sha256, hexToBytes(digits), undefined, toUtf8(`sealstream link ${purpose} v1`), 32);
  return { linkId: toBase64Url(derive('id')), key: toBase64(derive('key')) };
}
