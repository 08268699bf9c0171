import { randomBytes, randomInt } from 'node:crypto';
import { Fingerprint, PrivateKey, PublicKey } from '@signalapp/libsignal-client';
import { MAX_REGISTRATION_ID } from '../wire/limits.js';
import { fromBase64, toBase64 } from './bytes.js';

/** What all devices of an account share. Keys are base64, here and throughout the client. */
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

export const ACCESS_KEY_BYTES = 16;

const newPrivateKey = (): string => toBase64(PrivateKey.generate().serialize());
export const privateKeyOf = (key: string): PrivateKey => PrivateKey.deserialize(fromBase64(key));
export const publicKeyOf = (key: string): PublicKey => PublicKey.deserialize(fromBase64(key));

export function newAccountSecrets(): AccountSecrets {
  return { identityPrivateKey: newPrivateKey(), accessKey: toBase64(randomBytes(ACCESS_KEY_BYTES)) };
}

export function newDeviceSecrets(): DeviceSecrets {
  return {
    devicePrivateKey: newPrivateKey(),
    tagSecret: toBase64(randomBytes(32)),
    registrationId: randomInt(1, MAX_REGISTRATION_ID + 1),
  };
}

export function publicHalf(privateKey: string): string {
  return toBase64(privateKeyOf(privateKey).getPublicKey().serialize());
}

export function sign(privateKey: string, text: string): string {
  return toBase64(privateKeyOf(privateKey).sign(Buffer.from(text)));
}

export function verify(publicKey: string, text: string, signature: string): boolean {
  return isPublicKey(publicKey) && publicKeyOf(publicKey).verify(Buffer.from(text), fromBase64(signature));
}

/** Keys are compared as text, so only the one canonical spelling of a key passes. */
export function isPublicKey(key: string): boolean {
  try {
    return toBase64(publicKeyOf(key).serialize()) === key;
  } catch {
    return false;
  }
}

interface Party {
  readonly accountId: string;
  readonly identityKey: string;
}

const FINGERPRINT_ITERATIONS = 5200;
const FINGERPRINT_VERSION = 2;

export function safetyNumberOf(local: Party, remote: Party): string {
  const side = (party: Party): [Buffer<ArrayBuffer>, PublicKey] => [
    Buffer.from(party.accountId),
    publicKeyOf(party.identityKey),
  ];
  return Fingerprint.new(FINGERPRINT_ITERATIONS, FINGERPRINT_VERSION, ...side(local), ...side(remote))
    .displayableFingerprint()
    .toString();
}
