import { hkdf } from '@noble/hashes/hkdf.js';
import { sha256 } from '@noble/hashes/sha2.js';
import { fromBase64, toBase64, toUtf8 } from '../core/bytes.js';
import type { Engine, PrivatePreKey, PublicPreKey } from '../engine/engine.js';
import type { PreKey, SignedPreKey } from '../wire/keys.js';
import { MAX_REGISTRATION_ID } from '../wire/limits.js';
import { ACCESS_KEY_BYTES } from './limits.js';
import { randomBelow, randomBytes } from './random.js';

// The engine takes keys as bytes. The wire, the store and the client hold them as base64.

/** What all devices of an account share. */
export interface AccountSecrets {
  readonly identityPrivateKey: string;
  /** Lets whoever knows it send us sealed mail. */
  readonly accessKey: string;
}

export interface DeviceSecrets {
  /** Proves this device to the Relay. */
  readonly devicePrivateKey: string;
  /** Keys the message tags of this device. */
  readonly tagSecret: string;
  readonly registrationId: number;
}

export function newAccountSecrets(engine: Engine): AccountSecrets {
  return { identityPrivateKey: toBase64(engine.newPrivateKey()), accessKey: toBase64(randomBytes(ACCESS_KEY_BYTES)) };
}

export function newDeviceSecrets(engine: Engine): DeviceSecrets {
  return {
    devicePrivateKey: toBase64(engine.newPrivateKey()),
    tagSecret: toBase64(randomBytes(32)),
    registrationId: 1 + randomBelow(MAX_REGISTRATION_ID),
  };
}

/** A secret that every device of the account can work out, and nobody else. */
export function accountSecret(identityPrivateKey: string, purpose: string, length: number): string {
  return toBase64(hkdf(sha256, fromBase64(identityPrivateKey), undefined, toUtf8(purpose), length));
}

export function publicKeyOf(engine: Engine, privateKey: string): string {
  return toBase64(engine.publicKeyOf(fromBase64(privateKey)));
}

export function sign(engine: Engine, privateKey: string, text: string): string {
  return toBase64(engine.sign(fromBase64(privateKey), toUtf8(text)));
}

export function verify(engine: Engine, publicKey: string, text: string, signature: string): boolean {
  return isPublicKey(engine, publicKey) && engine.verify(fromBase64(publicKey), toUtf8(text), fromBase64(signature));
}

/** Keys are compared as text, so only the one canonical spelling of a key passes. */
export function isPublicKey(engine: Engine, key: string): boolean {
  const bytes = fromBase64(key);
  return toBase64(bytes) === key && engine.isPublicKey(bytes);
}

/** The public halves of a prekey, as the Relay takes them. A one-time prekey has no `signature`. */
export function encodePreKey(engine: Engine, key: PrivatePreKey): PreKey & Partial<SignedPreKey> {
  const { keyId, publicKey, kyberKey, kyberSignature, signature } = engine.publicPreKey(key);
  return {
    keyId,
    publicKey: toBase64(publicKey),
    kyberKey: toBase64(kyberKey),
    kyberSignature: toBase64(kyberSignature),
    ...(signature && { signature: toBase64(signature) }),
  };
}

export function decodePreKey(key: PreKey, signature?: string): PublicPreKey {
  return {
    keyId: key.keyId,
    publicKey: fromBase64(key.publicKey),
    kyberKey: fromBase64(key.kyberKey),
    kyberSignature: fromBase64(key.kyberSignature),
    signature: signature === undefined ? undefined : fromBase64(signature),
  };
}
