import { type Bytes, fromBase64, toBase64, viewOf } from '../core/bytes.js';
import { invalidEnvelope } from './errors.js';
import { ACCESS_KEY_BYTES } from './limits.js';
import { saltBytes } from './random.js';

/** What the engine encrypts: a payload, with what belongs to this one envelope. */
export interface Plaintext {
  /** Repeats the envelope's serial and its channel, which the Relay could otherwise change. */
  readonly serial: number;
  readonly ephemeral: boolean;
  /** The sender's, so that the answer can be sealed. */
  readonly accessKey: string;
  /** Of a resend: the serials of the envelopes that it replaces. */
  readonly replaces: readonly number[];
  readonly payload: Bytes;
  /** The bits of the capabilities that the sending device announces. */
  readonly capabilities: number;
}

export const CONTENT_VERSION = 1;

// It starts with random bytes, because a store that is restored from a backup does use message keys again.
const SALT_BYTES = 16;
const VERSION_AT = SALT_BYTES;
const FLAGS_AT = VERSION_AT + 1;
const SERIAL_AT = FLAGS_AT + 1;
const ACCESS_KEY_AT = SERIAL_AT + 8;
const PAYLOAD_LENGTH_AT = ACCESS_KEY_AT + ACCESS_KEY_BYTES;
const REPLACES_COUNT_AT = PAYLOAD_LENGTH_AT + 4;
const REPLACES_AT = REPLACES_COUNT_AT + 1;
/** They follow the payload. Version 0.1 pads with zeros there, so it announces none, and it ignores ours. */
const CAPABILITY_BYTES = 4;
const EPHEMERAL_FLAG = 1;
const MIN_PADDING_STEP = 160;

/** Rounds up by at most a sixteenth, so that a length says little of a body. */
function paddedLength(length: number): number {
  const step = Math.max(MIN_PADDING_STEP, 2 ** (Math.floor(Math.log2(length)) - 4));
  return Math.ceil(length / step) * step;
}

export function writePlaintext({ serial, ephemeral, accessKey, replaces, payload, capabilities }: Plaintext): Bytes {
  const payloadAt = REPLACES_AT + 8 * replaces.length;
  const end = payloadAt + payload.length;
  const bytes = new Uint8Array(paddedLength(end + CAPABILITY_BYTES));
  const view = viewOf(bytes);
  bytes.set(saltBytes(SALT_BYTES));
  view.setUint8(VERSION_AT, CONTENT_VERSION);
  view.setUint8(FLAGS_AT, ephemeral ? EPHEMERAL_FLAG : 0);
  view.setBigUint64(SERIAL_AT, BigInt(serial));
  bytes.set(fromBase64(accessKey), ACCESS_KEY_AT);
  view.setUint32(PAYLOAD_LENGTH_AT, payload.length);
  view.setUint8(REPLACES_COUNT_AT, replaces.length);
  replaces.forEach((replaced, index) => view.setBigUint64(REPLACES_AT + 8 * index, BigInt(replaced)));
  bytes.set(payload, payloadAt);
  view.setUint32(end, capabilities);
  return bytes;
}

/** Gives `unknown` for a later version. Throws only `INVALID_ENVELOPE`. */
export function readPlaintext(bytes: Bytes): Plaintext | 'unknown' {
  if ((bytes[VERSION_AT] ?? 0) > CONTENT_VERSION) return 'unknown';
  if (bytes.length < REPLACES_AT || bytes[VERSION_AT] !== CONTENT_VERSION)
    throw invalidEnvelope('its content is ill-formed');
  const view = viewOf(bytes);
  const replacesCount = view.getUint8(REPLACES_COUNT_AT);
  const payloadAt = REPLACES_AT + 8 * replacesCount;
  const end = payloadAt + view.getUint32(PAYLOAD_LENGTH_AT);
  if (end > bytes.length) throw invalidEnvelope('its content is cut short');
  const serialAt = (offset: number): number => Number(view.getBigUint64(offset));
  return {
    serial: serialAt(SERIAL_AT),
    ephemeral: (view.getUint8(FLAGS_AT) & EPHEMERAL_FLAG) !== 0,
    accessKey: toBase64(bytes.subarray(ACCESS_KEY_AT, PAYLOAD_LENGTH_AT)),
    replaces: Array.from({ length: replacesCount }, (_, index) => serialAt(REPLACES_AT + 8 * index)),
    payload: bytes.subarray(payloadAt, end),
    capabilities: end + CAPABILITY_BYTES <= bytes.length ? view.getUint32(end) : 0,
  };
}
