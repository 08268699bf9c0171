import type { Bytes } from '../../core/bytes.js';
import { CIPHERTEXT, type SealedContent, type Unsealed } from '../engine.js';
import { parseCertificate } from './certificates.js';
import { copy } from './primitives.js';
import { bytes, defaulted, message, optional, required, uint32 } from './protobuf.js';
import { check } from './refusal.js';

// What both versions of sealed sender encrypt.

/** Inside a seal, a prekey message has this type. The others keep their numbers. */
const SEALED_PREKEY_TYPE = 1;
const SEALED_TYPES = [SEALED_PREKEY_TYPE, CIPHERTEXT.inSession, CIPHERTEXT.senderKey, CIPHERTEXT.retryRequest];

const Content = message({
  type: required(1, uint32),
  certificate: required(2, bytes),
  message: required(3, bytes),
  hint: optional(4, uint32),
  header: defaulted(5, bytes),
});

export function writeContent(certificate: Bytes, { ciphertext, header }: SealedContent): Bytes {
  const type = ciphertext.type === CIPHERTEXT.preKey ? SEALED_PREKEY_TYPE : ciphertext.type;
  return Content.encode({ type, certificate, message: ciphertext.bytes, header });
}

/** The caller must check that the seal was made with `certifiedKey`. */
export function readContent(encoded: Bytes): { unsealed: Unsealed; certifiedKey: Bytes } {
  const { type, certificate, message, header } = Content.decode(encoded);
  check(SEALED_TYPES.includes(type), 'The type of a sealed message is unknown');
  const ciphertext = { type: type === SEALED_PREKEY_TYPE ? CIPHERTEXT.preKey : type, bytes: copy(message) };
  return {
    unsealed: { ciphertext, header: copy(header), certificate: copy(certificate) },
    certifiedKey: parseCertificate(certificate).claims.identityKey,
  };
}
