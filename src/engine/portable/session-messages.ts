import type { Bytes } from '../../core/bytes.js';
import { readPublicKey } from './curve.js';
import { byte, concat, equal, mac } from './primitives.js';
import { bytes, message, optional, required, uint32, type ValueOf } from './protobuf.js';
import { check } from './refusal.js';
import { SESSION_VERSION } from './session-record.js';

// The two messages of a pairwise session. Each begins with a byte whose high half is its version.

const VERSION_BYTE = byte((SESSION_VERSION << 4) | SESSION_VERSION);
/** It parses, but no session can be started with it. */
const X3DH_VERSION = 3;
const MAC_BYTES = 8;

const InSessionBody = message({
  ratchetKey: required(1, bytes),
  counter: required(2, uint32),
  previousCounter: optional(3, uint32),
  ciphertext: required(4, bytes),
  spqr: optional(5, bytes),
  /** Only inside a prekey message. */
  addresses: optional(6, bytes),
});

const PreKeyBody = message({
  oneTimeKeyId: optional(1, uint32),
  baseKey: required(2, bytes),
  identityKey: required(3, bytes),
  inner: required(4, bytes),
  registrationId: optional(5, uint32),
  signedKeyId: required(6, uint32),
  kyberKeyId: optional(7, uint32),
  kyberCiphertext: optional(8, bytes),
});

export interface InSessionMessage extends ValueOf<typeof InSessionBody> {
  readonly version: number;
  /** What the MAC covers, as it was received. */
  readonly authenticated: Bytes;
  readonly mac: Bytes;
}

export interface PreKeyMessage extends Omit<ValueOf<typeof PreKeyBody>, 'inner'> {
  readonly version: number;
  readonly inner: InSessionMessage;
}

export interface MacKeys {
  readonly macKey: Bytes;
  readonly senderIdentity: Bytes;
  readonly recipientIdentity: Bytes;
}

const macOf = ({ macKey, senderIdentity, recipientIdentity }: MacKeys, authenticated: Bytes): Bytes =>
  mac(macKey, senderIdentity, recipientIdentity, authenticated).subarray(0, MAC_BYTES);

function versionOf([first = 0]: Bytes): number {
  const version = first >> 4;
  check(version === SESSION_VERSION || version === X3DH_VERSION, 'The version of a message is unknown');
  return version;
}

export function writeInSessionMessage(body: ValueOf<typeof InSessionBody>, keys: MacKeys): Bytes {
  const authenticated = concat(VERSION_BYTE, InSessionBody.encode(body));
  return concat(authenticated, macOf(keys, authenticated));
}

export function readInSessionMessage(encoded: Bytes): InSessionMessage {
  const authenticated = encoded.subarray(0, -MAC_BYTES);
  const body = InSessionBody.decode(authenticated.subarray(1));
  const ratchetKey = readPublicKey(body.ratchetKey);
  return { ...body, ratchetKey, version: versionOf(encoded), authenticated, mac: encoded.subarray(-MAC_BYTES) };
}

export function checkMac(received: InSessionMessage, keys: MacKeys): void {
  check(equal(received.mac, macOf(keys, received.authenticated)), 'The MAC of a message is wrong');
}

export const writePreKeyMessage = (body: ValueOf<typeof PreKeyBody>): Bytes =>
  concat(VERSION_BYTE, PreKeyBody.encode(body));

export function readPreKeyMessage(encoded: Bytes): PreKeyMessage {
  const version = versionOf(encoded);
  const body = PreKeyBody.decode(encoded.subarray(1));
  const hasKyber = body.kyberKeyId !== undefined;
  check(hasKyber === (body.kyberCiphertext !== undefined), 'A Kyber key and its ciphertext come together');
  check(hasKyber || version === X3DH_VERSION, 'A prekey message names no Kyber key');
  return {
    ...body,
    version,
    baseKey: readPublicKey(body.baseKey),
    identityKey: readPublicKey(body.identityKey),
    inner: readInSessionMessage(body.inner),
  };
}
