import { type Bytes, fromBase64, toBase64, viewOf } from '../core/bytes.js';
import type { SealstreamError } from '../core/errors.js';
import { RecentMap } from '../core/recent-map.js';
import type { Ciphertext, Engine, LocalDevice, SealedContent, Unsealed } from '../engine/engine.js';
import { accountId, type DeviceRef } from '../wire/keys.js';
import { type DeviceAddress, deviceId, type MailboxMessage } from '../wire/mailbox.js';
import { invalidEnvelope } from './errors.js';

/** What a recipient may know of an envelope that it cannot decrypt. It travels inside any seal. */
export interface EnvelopeHeader {
  /** Unique to the sending device: a retry request names the envelope by it. */
  readonly serial: number;
  /** Whether it holds a message of the app, whose loss must be reported. */
  readonly application: boolean;
}

export interface Envelope extends EnvelopeHeader {
  readonly ciphertext: Ciphertext;
}

export interface OpenedEnvelope extends Envelope {
  readonly sender: DeviceAddress;
  /** Of a sealed envelope: the identity key in its certificate. */
  readonly certifiedKey?: string;
}

/** What a valid sender certificate says. */
export interface Certified extends DeviceAddress {
  readonly identityKey: string;
  readonly expiresAt: number;
}

export type SharedRecipient = DeviceAddress & DeviceRef & { readonly identityKey: string };

// A header is a version byte, a flags byte and the serial in 8 bytes. An identified envelope is a header, libsignal's
// type byte and its message. A sealed one is libsignal's own, and carries the header in the field for a group id.
const ENVELOPE_VERSION = 1;
const HEADER_BYTES = 10;
const APPLICATION_FLAG = 1;
const REMEMBERED_CERTIFICATES = 500;

function withHeader({ serial, application }: EnvelopeHeader, length: number): Bytes {
  const bytes = new Uint8Array(length);
  bytes[0] = ENVELOPE_VERSION;
  bytes[1] = application ? APPLICATION_FLAG : 0;
  viewOf(bytes).setBigUint64(2, BigInt(serial));
  return bytes;
}

export function identifiedEnvelope(envelope: Envelope): string {
  const { type, bytes } = envelope.ciphertext;
  const written = withHeader(envelope, HEADER_BYTES + 1 + bytes.length);
  written[HEADER_BYTES] = type;
  written.set(bytes, HEADER_BYTES + 1);
  return toBase64(written);
}

const toSeal = (envelope: Envelope): SealedContent => ({
  ciphertext: envelope.ciphertext,
  header: withHeader(envelope, HEADER_BYTES),
});

function read(
  from: DeviceAddress & { identityKey?: string },
  header: Bytes,
  ciphertext: Ciphertext,
): OpenedEnvelope | SealstreamError {
  if (!accountId.is(from.accountId) || !deviceId.is(from.deviceId))
    return invalidEnvelope('its sender is no valid address');
  if (header.length < HEADER_BYTES) return invalidEnvelope('it is too short');
  if (header[0] !== ENVELOPE_VERSION) return invalidEnvelope('its version is unknown');
  const serial = Number(viewOf(header).getBigUint64(2));
  if (!Number.isSafeInteger(serial)) return invalidEnvelope('its serial is out of range');
  const sender = { accountId: from.accountId, deviceId: from.deviceId };
  const application = ((header[1] ?? 0) & APPLICATION_FLAG) !== 0;
  return { sender, serial, application, ciphertext, certifiedKey: from.identityKey };
}

/** Seals and opens the envelopes of one device. It needs no session, and changes nothing. */
export class Envelopes {
  /** Checking the signatures costs more than unsealing, and a sender uses one certificate for days. */
  readonly #certificates = new RecentMap<string, Certified>(REMEMBERED_CERTIFICATES);

  constructor(
    private readonly engine: Engine,
    private readonly local: LocalDevice,
    private readonly trustRoot: string | undefined,
  ) {}

  /** Undefined unless the certificate leads to the pinned trust root, and is valid at `at`. */
  checkCertificate(certificate: string, at: number): Certified | undefined {
    let certified = this.#certificates.get(certificate);
    if (!certified && this.trustRoot) {
      const valid = this.engine.readCertificate(fromBase64(certificate), fromBase64(this.trustRoot));
      certified = valid && { ...valid, identityKey: toBase64(valid.identityKey) };
    }
    if (certified) this.#certificates.set(certificate, certified);
    return certified && at <= certified.expiresAt ? certified : undefined;
  }

  async seal(certificate: string, identityKey: string, envelopes: readonly Envelope[]): Promise<string[]> {
    const contents = envelopes.map(toSeal);
    const sealed = await this.engine.seal(this.local, fromBase64(certificate), fromBase64(identityKey), contents);
    return sealed.map((bytes) => toBase64(bytes));
  }

  /** One envelope for many devices. They are sorted, so that the sender's place among them tells the Relay nothing. */
  async sealForMany(certificate: string, devices: readonly SharedRecipient[], envelope: Envelope): Promise<string> {
    const recipients = devices
      .map((device) => ({ ...device, identityKey: fromBase64(device.identityKey) }))
      .sort((a, b) => (a.accountId === b.accountId ? a.deviceId - b.deviceId : a.accountId < b.accountId ? -1 : 1));
    return toBase64(await this.engine.sealForMany(this.local, fromBase64(certificate), recipients, toSeal(envelope)));
  }

  /** For each message, its envelope or an `INVALID_ENVELOPE`. */
  async open(messages: readonly MailboxMessage[]): Promise<(OpenedEnvelope | SealstreamError)[]> {
    const sealed = messages.filter(({ sender }) => !sender).map(({ envelope }) => fromBase64(envelope));
    const unsealed = sealed.length > 0 ? await this.engine.unseal(this.local, sealed) : [];
    let next = 0;
    return messages.map(({ sender, envelope, enqueuedAt }) => {
      if (!sender) return this.#certify(unsealed[next++], enqueuedAt);
      const bytes = fromBase64(envelope);
      const from = { accountId: sender.accountId, deviceId: sender.deviceId };
      return read(from, bytes, { type: bytes[HEADER_BYTES] ?? 0, bytes: bytes.subarray(HEADER_BYTES + 1) });
    });
  }

  #certify(unsealed: Unsealed | undefined, enqueuedAt: number): OpenedEnvelope | SealstreamError {
    if (!unsealed) return invalidEnvelope('it could not be unsealed');
    const certified = this.checkCertificate(toBase64(unsealed.certificate), enqueuedAt);
    if (!certified) return invalidEnvelope('its sender certificate is forged, or had expired');
    return read(certified, unsealed.header, unsealed.ciphertext);
  }
}
