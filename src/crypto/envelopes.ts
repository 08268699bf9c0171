import {
  ContentHint,
  sealedSenderDecryptToUsmc,
  sealedSenderEncrypt,
  SenderCertificate,
  UnidentifiedSenderMessageContent,
} from '@signalapp/libsignal-client';
import { accountId } from '../wire/keys.js';
import { type DeviceAddress, deviceId, type MailboxMessage } from '../wire/mailbox.js';
import { asBuffer, type Bytes, fromBase64, toBase64 } from './bytes.js';
import type { Certificates } from './certificates.js';
import { type Ciphertext, invalidEnvelope, type OutgoingCiphertext, parsed } from './ciphertext.js';
import { publicKeyOf } from './identity.js';
import { identityStore, type LocalDevice, protocolAddress } from './local-device.js';

/** What a recipient may know of an envelope that it cannot decrypt. It travels inside any seal. */
export interface EnvelopeHeader {
  /** Unique to the sending device: a retry request names the envelope by it. */
  readonly serial: number;
  /** Whether it holds a message of the app, whose loss must be reported. */
  readonly application: boolean;
}

export interface OpenedEnvelope extends EnvelopeHeader {
  readonly sender: DeviceAddress;
  readonly ciphertext: Ciphertext;
  /** Of a sealed envelope: the identity key in its certificate. */
  readonly certifiedKey?: string;
}

// A header is a version byte, a flags byte and the serial in 8 bytes. An identified envelope is a header, libsignal's
// type byte and its message. A sealed one is libsignal's own, and carries the header in the field for a group id.
const ENVELOPE_VERSION = 1;
const HEADER_BYTES = 10;
const APPLICATION_FLAG = 1;

function writeHeader({ serial, application }: EnvelopeHeader): Bytes {
  const header = Buffer.allocUnsafe(HEADER_BYTES);
  header.writeUInt8(ENVELOPE_VERSION, 0);
  header.writeUInt8(application ? APPLICATION_FLAG : 0, 1);
  header.writeBigUInt64BE(BigInt(serial), 2);
  return header;
}

function readHeader(bytes: Buffer): EnvelopeHeader {
  if (bytes.length < HEADER_BYTES) throw invalidEnvelope('it is too short');
  if (bytes[0] !== ENVELOPE_VERSION) throw invalidEnvelope('its version is unknown');
  const serial = Number(bytes.readBigUInt64BE(2));
  if (!Number.isSafeInteger(serial)) throw invalidEnvelope('its serial is out of range');
  return { serial, application: (bytes.readUInt8(1) & APPLICATION_FLAG) !== 0 };
}

export function identifiedEnvelope(header: EnvelopeHeader, ciphertext: OutgoingCiphertext): string {
  return Buffer.concat([writeHeader(header), Buffer.of(ciphertext.type()), ciphertext.serialize()]).toString('base64');
}

export function sealedContent(
  header: EnvelopeHeader,
  ciphertext: OutgoingCiphertext,
  certificate: string,
): UnidentifiedSenderMessageContent {
  const sender = SenderCertificate.deserialize(fromBase64(certificate));
  return UnidentifiedSenderMessageContent.new(ciphertext, sender, ContentHint.Default, writeHeader(header));
}

/** Sealed under our certificate, or identified without one. */
export async function envelopeFor(
  local: LocalDevice,
  recipient: DeviceAddress & { readonly identityKey: string },
  header: EnvelopeHeader,
  ciphertext: OutgoingCiphertext,
  certificate?: string,
): Promise<string> {
  if (certificate === undefined) return identifiedEnvelope(header, ciphertext);
  const content = sealedContent(header, ciphertext, certificate);
  const identities = identityStore(local, { keyOf: () => publicKeyOf(recipient.identityKey) });
  return toBase64(await sealedSenderEncrypt(content, protocolAddress(recipient), identities));
}

function checkedSender(sender: DeviceAddress): DeviceAddress {
  if (accountId.is(sender.accountId) && deviceId.is(sender.deviceId))
    return { accountId: sender.accountId, deviceId: sender.deviceId };
  throw invalidEnvelope('its sender is no valid address');
}

/** Needs no session, and changes nothing. Throws only `INVALID_ENVELOPE`. */
export async function openEnvelope(
  local: LocalDevice,
  certificates: Certificates,
  message: MailboxMessage,
): Promise<OpenedEnvelope> {
  const bytes = fromBase64(message.envelope);
  if (message.sender) {
    const ciphertext = { type: bytes[HEADER_BYTES] ?? 0, bytes: bytes.subarray(HEADER_BYTES + 1) };
    return { sender: checkedSender(message.sender), ciphertext, ...readHeader(bytes) };
  }
  const content = await sealedSenderDecryptToUsmc(bytes, identityStore(local)).catch(() => {
    throw invalidEnvelope('it could not be unsealed');
  });
  const certified = certificates.check(
    parsed(() => content.senderCertificate()),
    message.enqueuedAt,
  );
  if (!certified) throw invalidEnvelope('its sender certificate is forged, or had expired');
  return {
    sender: checkedSender(certified),
    ciphertext: { type: content.msgType(), bytes: content.contents() },
    certifiedKey: certified.identityKey,
    ...readHeader(asBuffer(content.groupId() ?? new Uint8Array())),
  };
}
