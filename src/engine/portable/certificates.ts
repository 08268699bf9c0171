import type { Bytes } from '../../core/bytes.js';
import type { Certificate } from '../engine.js';
import { checkedDeviceId, uuidFromBytes } from './addresses.js';
import { readPublicKey } from './curve.js';
import { bytes, fixed64, message, oneOf, optional, required, text, uint32, type ValueOf } from './protobuf.js';
import { check } from './refusal.js';
import { checkSignature } from './signatures.js';

// A trust root signs a server certificate, whose key signs sender certificates.

/** libsignal refuses a server key with this id. */
const REVOKED_KEY_ID = 0xdeadc357;

const Signed = message({ body: required(1, bytes), signature: required(2, bytes) });
const ServerBody = message({ keyId: required(1, uint32), key: required(2, bytes) });
const SenderBody = message({
  phone: optional(1, text),
  deviceId: required(2, uint32),
  expiresAt: required(3, fixed64),
  identityKey: required(4, bytes),
  signer: oneOf({ certificate: [5, bytes], signalServerId: [8, uint32] }),
  account: oneOf({ text: [6, text], bytes: [7, bytes] }),
});

interface Parsed {
  readonly claims: Certificate;
  readonly sender: ValueOf<typeof Signed>;
  /** Absent if the certificate names one of Signal's own servers as its signer. */
  readonly server?: ValueOf<typeof Signed> & ValueOf<typeof ServerBody>;
}

function parseServerCertificate(encoded: Bytes): Parsed['server'] {
  const signed = Signed.decode(encoded);
  const { keyId, key } = ServerBody.decode(signed.body);
  return { ...signed, keyId, key: readPublicKey(key) };
}

/** Checks the form, and no signature. */
export function parseCertificate(encoded: Bytes): Parsed {
  const sender = Signed.decode(encoded);
  const { account, deviceId, identityKey, expiresAt, signer } = SenderBody.decode(sender.body);
  const claims = {
    accountId: account.kind === 'text' ? account.value : uuidFromBytes(account.value),
    deviceId: checkedDeviceId(deviceId),
    identityKey: readPublicKey(identityKey),
    expiresAt,
  };
  return { claims, sender, server: signer.kind === 'certificate' ? parseServerCertificate(signer.value) : undefined };
}

export function readCertificate(encoded: Bytes, trustRoot: Bytes): Certificate {
  const { claims, sender, server } = parseCertificate(encoded);
  check(server && server.keyId !== REVOKED_KEY_ID, 'The signer of a certificate is unknown or revoked');
  checkSignature(trustRoot, server.body, server.signature);
  checkSignature(server.key, sender.body, sender.signature);
  check(Number.isSafeInteger(claims.expiresAt), 'An expiry is out of range');
  return claims;
}
