import { hkdfSync, randomBytes } from 'node:crypto';
import { SealstreamError } from '../core/errors.js';

/** What a link code stands for. The Relay sees `linkId`, from which neither the code nor `key` follows. */
export interface LinkSecrets {
  readonly linkId: string;
  readonly key: string;
}

const CODE_BYTES = 16;

/** 128 random bits, as eight groups of four hex digits. */
export function newLinkCode(): string {
  return randomBytes(CODE_BYTES)
    .toString('hex')
    .replace(/(.{4})(?=.)/g, '$1-');
}

/** Takes a code as people retype it: in any case, with any spaces or dashes. */
export function linkSecrets(code: string): LinkSecrets {
  const digits = code.replace(/[\s\p{Pd}]/gu, '');
  if (!/^[0-9a-f]+$/i.test(digits) || digits.length !== CODE_BYTES * 2) {
    throw new SealstreamError('LINK_CODE_INVALID', 'A link code is eight groups of four hex digits');
  }
  const derive = (purpose: string): Buffer =>
    Buffer.from(hkdfSync('sha256', Buffer.from(digits, 'hex'), '', `sealstream link ${purpose} v1`, 32));
  return { linkId: derive('id').toString('base64url'), key: derive('key').toString('base64') };
}
