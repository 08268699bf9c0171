import type { Bytes } from '../../core/bytes.js';
import { type Ciphertext, CIPHERTEXT, type RetryRequest } from '../engine.js';
import { readPublicKey } from './curve.js';
import { byte, concat } from './primitives.js';
import { bytes, message, optional, required, uint32, uint64 } from './protobuf.js';
import { check } from './refusal.js';
import { readInSessionMessage, readPreKeyMessage } from './session-messages.js';

// A request to send a message again. It is not encrypted, since the session that would carry it may be broken.

const PLAINTEXT_MARK = 0xc0;
const PADDING_MARK = 0x80;

const Request = message({ ratchetKey: optional(1, bytes), serial: required(2, uint64), deviceId: optional(3, uint32) });
const Content = message({
  // Signal's other kinds of content. They are ignored, but must be well-formed.
  ...Object.fromEntries([1, 2, 3, 4, 5, 6, 7].map((number) => [number, optional(number, bytes)])),
  request: required(8, bytes),
});

function ratchetKeyOf(failed: Ciphertext): Bytes | undefined {
  if (failed.type === CIPHERTEXT.inSession) return readInSessionMessage(failed.bytes).ratchetKey;
  if (failed.type === CIPHERTEXT.preKey) return readPreKeyMessage(failed.bytes).inner.ratchetKey;
  check(failed.type === CIPHERTEXT.senderKey, 'A message of this type cannot be sent again');
  return undefined;
}

export const writeRetryRequest = (failed: Ciphertext, serial: number, deviceId: number): Bytes =>
  Request.encode({ ratchetKey: ratchetKeyOf(failed), serial, deviceId });

export const wrapRetryRequest = (request: Bytes): Ciphertext => ({
  type: CIPHERTEXT.retryRequest,
  bytes: concat(byte(PLAINTEXT_MARK), Content.encode({ request }), byte(PADDING_MARK)),
});

export function readRetryRequest(wrapped: Bytes): RetryRequest {
  check(wrapped[0] === PLAINTEXT_MARK, 'A retry request is not marked as plaintext');
  check(wrapped.at(-1) === PADDING_MARK, 'A retry request lacks its padding');
  const { ratchetKey, serial, deviceId = 0 } = Request.decode(Content.decode(wrapped.subarray(1, -1)).request);
  check(Number.isSafeInteger(serial), 'A serial is out of range');
  return { serial, deviceId, ...(ratchetKey && { ratchetKey: readPublicKey(ratchetKey) }) };
}
