import { asBuffer, type Bytes } from '../../crypto/bytes.js';
import { invalidEnvelope } from '../../crypto/ciphertext.js';
import { ACCESS_KEY_BYTES } from '../../crypto/identity.js';
import { someRandomBytes } from '../../crypto/random.js';

/** What libsignal encrypts: a payload, with what belongs to this one envelope. */
export interface Plaintext {
  /** Repeats the envelope's serial and its channel, which the Relay could otherwise change. */
  readonly serial: number;
  readonly ephemeral: boolean;
  /** The sender's, so that the answer can be sealed. */
  readonly accessKey: string;
  /** Of a resend: the serials of the envelopes that it replaces. */
  readonly replaces: readonly number[];
  readonly payload: Bytes;
}

const CONTENT_VERSION = 1;

// It starts with random bytes, because a store that is restored from a backup does use message keys again.
const SALT_BYTES = 16;
const VERSION_AT = SALT_BYTES;
const FLAGS_AT = VERSION_AT + 1;
const SERIAL_AT = FLAGS_AT + 1;
const ACCESS_KEY_AT = SERIAL_AT + 8;
const PAYLOAD_LENGTH_AT = ACCESS_KEY_AT + ACCESS_KEY_BYTES;
const REPLACES_COUNT_AT = PAYLOAD_LENGTH_AT + 4;
const REPLACES_AT = REPLACES_COUNT_AT + 1;
const EPHEMERAL_FLAG = 1;
const MIN_PADDING_STEP = 160;

/** Rounds up by at most a sixteenth, so that a length says little of a body. */
function paddedLength(length: number): number {
  const step = Math.max(MIN_PADDING_STEP, 2 ** (Math.floor(Math.log2(length)) - 4));
  return Math.ceil(length / step) * step;
}

export function writePlaintext({ serial, ephemeral, accessKey, replaces, payload }: Plaintext): Bytes {
  const payloadAt = REPLACES_AT + 8 * replaces.length;
  const bytes = Buffer.allocUnsafe(paddedLength(payloadAt + payload.length)).fill(0);
  bytes.set(someRandomBytes(SALT_BYTES));
  bytes.writeUInt8(CONTENT_VERSION, VERSION_AT);
  bytes.writeUInt8(ephemeral ? EPHEMERAL_FLAG : 0, FLAGS_AT);
  bytes.writeBigUInt64BE(BigInt(serial), SERIAL_AT);
  bytes.write(accessKey, ACCESS_KEY_AT, ACCESS_KEY_BYTES, 'base64');
  bytes.writeUInt32BE(payload.length, PAYLOAD_LENGTH_AT);
  bytes.writeUInt8(replaces.length, REPLACES_COUNT_AT);
  replaces.forEach((replaced, index) => bytes.writeBigUInt64BE(BigInt(replaced), REPLACES_AT + 8 * index));
  bytes.set(payload, payloadAt);
  return bytes;
}

/** Throws only `INVALID_ENVELOPE`. */
export function readPlaintext(plaintext: Uint8Array): Plaintext {
  const bytes = asBuffer(plaintext);
  if ((bytes[VERSION_AT] ?? 0) > CONTENT_VERSION)
    throw invalidEnvelope('its content has a newer version. Upgrade sealstream');
  if (bytes.length < REPLACES_AT || bytes[VERSION_AT] !== CONTENT_VERSION)
    throw invalidEnvelope('its content is ill-formed');
  const replacesCount = bytes.readUInt8(REPLACES_COUNT_AT);
  const payloadAt = REPLACES_AT + 8 * replacesCount;
  const end = payloadAt + bytes.readUInt32BE(PAYLOAD_LENGTH_AT);
  if (end > bytes.length) throw invalidEnvelope('its content is cut short');
  const serialAt = (offset: number): number => Number(bytes.readBigUInt64BE(offset));
  return {
    serial: serialAt(SERIAL_AT),
    ephemeral: (bytes.readUInt8(FLAGS_AT) & EPHEMERAL_FLAG) !== 0,
    accessKey: bytes.toString('base64', ACCESS_KEY_AT, PAYLOAD_LENGTH_AT),
    replaces: Array.from({ length: replacesCount }, (_, index) => serialAt(REPLACES_AT + 8 * index)),
    payload: bytes.subarray(payloadAt, end),
  };
}
