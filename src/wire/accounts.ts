import * as t from 'io-ts';
import { base64, type Codec, integer, list, shape, text, timestamp } from './codec.js';
import {
  accessKey,
  accountId,
  deviceName,
  oneTimeKeys,
  type PreKey,
  publicKey,
  registrationId,
  signature,
  type SignedPreKey,
  signedPreKey,
} from './keys.js';
import { DEVICES_PER_ACCOUNT, GROUP_MEMBERS } from './limits.js';
import { deviceId } from './mailbox.js';

/** Registers an account with its first device, or, with `linkId`, a further device. Repeating it is safe. */
export interface Registration {
  readonly account: string;
  readonly accountId: string;
  readonly identityKey: string;
  /** The key with which this device proves itself. A repeated registration is known by it. */
  readonly deviceKey: string;
  readonly registrationId: number;
  /** What a sealed post to this account must show. */
  readonly accessKey: string;
  readonly sealedFromAnyone?: boolean;
  readonly signedKey: SignedPreKey;
  readonly oneTimeKeys: readonly PreKey[];
  readonly linkId?: string;
  /** Encrypted for the account's own devices. */
  readonly deviceName?: string;
  /** A JWT from the app's backend. */
  readonly assertion?: string;
}

/** The answer to a {@link Registration}. */
export interface RegistrationResult {
  readonly deviceId: number;
  /** The key behind sender certificates, which the client pins. Without one there is no sealed sender. */
  readonly trustRoot?: string;
  /** For a name that is registered anew: some members of each group whose only admin it is. */
  readonly groupMembers?: readonly string[];
}

/** What one device leaves on the Relay for the next, encrypted under the link code's secret. */
export interface DeviceLink {
  readonly linkId: string;
  readonly payload: string;
}

/** One device of the caller's account. */
export interface DeviceRecord {
  readonly deviceId: number;
  readonly createdAt: number;
  /** As the device uploaded it, encrypted. */
  readonly name?: string;
  /** The start of the day, in UTC, on which the device last proved itself. */
  readonly lastSeenAt?: number;
}

interface Proof {
  readonly challenge: string;
  /** The device key's signature over the proof text. */
  readonly proof: string;
}

/** `identityProof` is the identity key's signature over the same text. */
export type ProvenRegistration = Registration & Proof & { readonly identityProof: string };
export type TokenRequest = Proof & {
  readonly accountId: string;
  readonly deviceId: number;
  readonly deviceKey: string;
};

/** The UTF-8 text that a device signs. The purpose keeps a proof for one route from serving another. */
export function proofText(
  purpose: 'register' | 'token',
  of: { accountId: string; deviceKey: string; challenge: string },
): string {
  return `sealstream ${purpose} v1\n${of.accountId}\n${of.deviceKey}\n${of.challenge}`;
}

/** Fit for a header and for a WebSocket subprotocol. */
const credential = text(1, 1024, /^[\w.-]+$/);
export const challenge = credential;
export const linkId = text(43, 43, /^[\w-]+$/);
export const linkPayload = base64(4 * 1024 * 1024);

export const provenRegistration: Codec<ProvenRegistration> = shape(
  {
    account: text(1, 1024),
    accountId,
    identityKey: publicKey,
    deviceKey: publicKey,
    registrationId,
    accessKey,
    signedKey: signedPreKey,
    oneTimeKeys,
    challenge,
    proof: signature,
    identityProof: signature,
  },
  { sealedFromAnyone: t.boolean, linkId, deviceName, assertion: text(1, 16384) },
);

export const registrationResult: Codec<RegistrationResult> = shape(
  { deviceId },
  { trustRoot: publicKey, groupMembers: list(accountId, 0, GROUP_MEMBERS) },
);
export const tokenRequest: Codec<TokenRequest> = t.type({
  accountId,
  deviceId,
  deviceKey: publicKey,
  challenge,
  proof: signature,
});
export const tokenGrant = t.type({ token: credential, expiresInMs: integer(1) });
export const deviceLink: Codec<DeviceLink> = t.type({ linkId, payload: linkPayload });
export const deviceRecords: t.Type<readonly DeviceRecord[]> = list(
  shape({ deviceId, createdAt: timestamp }, { name: deviceName, lastSeenAt: timestamp }),
  0,
  DEVICES_PER_ACCOUNT,
);
