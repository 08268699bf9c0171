import * as t from 'io-ts';
import { base64, type Codec, integer, list, shape, text, timestamp } from './codec.js';
import { ACCOUNTS_PER_CLAIM, DEVICES_PER_ACCOUNT, MAX_REGISTRATION_ID, ONE_TIME_KEYS_PER_UPLOAD } from './limits.js';
import { deviceId } from './mailbox.js';

/** An elliptic-curve prekey and a Kyber prekey under one id. Keys and signatures are base64, as everywhere. */
export interface PreKey {
  readonly keyId: number;
  readonly publicKey: string;
  readonly kyberKey: string;
  readonly kyberSignature: string;
}

/** The prekey that serves every sender. Its Kyber half is the last resort when no one-time key is left. */
export interface SignedPreKey extends PreKey {
  readonly signature: string;
}

/**
 * New prekeys of a device. Ids only rise, and the Relay ignores every key whose id is not above the `lastKeyId` that
 * it had before this upload. So a repeated upload never brings back a key that was claimed.
 */
export interface KeyUpload {
  readonly signedKey?: SignedPreKey;
  readonly oneTimeKeys: readonly PreKey[];
  /** Drop the one-time keys with lower ids first: a store restored from a backup lacks their private halves. */
  readonly dropBelow?: number;
  /** Whether the account takes sealed mail without its access key. Absent leaves the setting alone. */
  readonly sealedFromAnyone?: boolean;
  /** The device's new name, encrypted. It needs the feature `device-names`. */
  readonly deviceName?: string;
}

/** What the Relay holds for the calling device. */
export interface KeyStatus {
  /** How many one-time keys are unclaimed. They are handed out lowest id first. */
  readonly oneTimeKeyCount: number;
  /** The highest id that the device ever uploaded. */
  readonly lastKeyId: number;
  /** The Relay's clock. */
  readonly time: number;
  /** How many of the device's messages have ever expired unacknowledged, or found its mailbox full. */
  readonly expiredMessageCount?: number;
  /** As it was last uploaded. */
  readonly deviceName?: string;
  /** Whether a device of the account has ever shared its presence. */
  readonly hasPresenceSecret?: boolean;
}

/** Asks for the prekeys of some accounts. */
export interface KeyClaim {
  /** Without `deviceIds`, every device of the account is meant. */
  readonly accounts: readonly { readonly accountId: string; readonly deviceIds?: readonly number[] }[];
  /** Whether to spend a one-time key of each device. */
  readonly oneTime: boolean;
}

/** A device, and which registration of it. */
export interface DeviceRef {
  readonly deviceId: number;
  readonly registrationId: number;
}

/** One account's answer to a {@link KeyClaim}. An unknown account has none. */
export interface AccountKeys {
  readonly accountId: string;
  readonly identityKey: string;
  readonly sealedFromAnyone?: boolean;
  /** Every device of the account. Only those that were asked for carry keys; the caller's own never does. */
  readonly devices: readonly (DeviceRef & { readonly signedKey?: SignedPreKey; readonly oneTimeKey?: PreKey })[];
}

export const accountId = text(36, 36, /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/);
export const registrationId = integer(1, MAX_REGISTRATION_ID);
export const publicKey = base64(33);
export const signature = base64(64);
export const accessKey = base64(16);
export const deviceName = base64(1024);
export const deviceRef = t.type({ deviceId, registrationId });

const keyId = integer(1, 2 ** 31 - 1);
const preKeyFields = { keyId, publicKey, kyberKey: base64(1569), kyberSignature: signature };
const preKey = t.type(preKeyFields);
export const signedPreKey = t.type({ ...preKeyFields, signature });
export const oneTimeKeys = list(preKey, 0, ONE_TIME_KEYS_PER_UPLOAD);

export const keyUpload: Codec<KeyUpload> = shape(
  { oneTimeKeys },
  { signedKey: signedPreKey, dropBelow: keyId, sealedFromAnyone: t.boolean, deviceName },
);

export const keyStatus: Codec<KeyStatus> = shape(
  { oneTimeKeyCount: integer(0), lastKeyId: keyId, time: timestamp },
  { expiredMessageCount: integer(0), deviceName, hasPresenceSecret: t.boolean },
);

export const keyClaim: Codec<KeyClaim> = t.type({
  accounts: list(shape({ accountId }, { deviceIds: list(deviceId, 0, DEVICES_PER_ACCOUNT) }), 1, ACCOUNTS_PER_CLAIM),
  oneTime: t.boolean,
});

const deviceKeys = shape({ deviceId, registrationId }, { signedKey: signedPreKey, oneTimeKey: preKey });

export const claimedKeys: t.Type<readonly AccountKeys[]> = list(
  shape(
    { accountId, identityKey: publicKey, devices: list(deviceKeys, 0, DEVICES_PER_ACCOUNT) },
    { sealedFromAnyone: t.boolean },
  ),
  0,
  ACCOUNTS_PER_CLAIM,
);

/** A libsignal sender certificate for the calling device, in base64. */
export const certificate = base64(2048);
