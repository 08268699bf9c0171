import * as t from 'io-ts';
import { base64, type Codec, integer, list, shape, text, timestamp } from './codec.js';
import { groupId } from './groups.js';
import { accessKey, accountId, type DeviceRef, deviceRef, registrationId } from './keys.js';
import { DEVICES_PER_ACCOUNT, GROUP_MEMBERS, POSTS_PER_REQUEST } from './limits.js';
import { type DeviceAddress, deviceId } from './mailbox.js';

/** One message for one account: a ciphertext for each of its devices. It is accepted if any of them has room. */
export interface Post {
  /** The idempotency key: opaque, and the same when the post is repeated. */
  readonly key: string;
  readonly accountId: string;
  /** The device set. It must be the account's current one, less the sending device, unless `partial`. */
  readonly envelopes: readonly (DeviceRef & { readonly envelope: string })[];
  /** Only the named devices are meant. Each must still be current. */
  readonly partial?: boolean;
  /** For connected devices only; never stored. */
  readonly ephemeral?: boolean;
  /** Leave a Relay receipt for the sender when a device acknowledges. Ignored on a sealed post. */
  readonly relayReceipt?: boolean;
  /** False for mail that can wait until the device connects. By default a post wakes a device that is offline. */
  readonly wake?: boolean;
  /**
   * Serve it to nobody once this much time has passed. At 0, a post that is no repeat is refused with `SEND_EXPIRED`.
   * It needs the feature `deliver-within`.
   */
  readonly deliverWithinMs?: number;
}

/** Posts for one account, sent with no device token. */
export interface SealedPosts {
  readonly posts: readonly Post[];
  /** Either credential admits the posts. An account that takes sealed mail from anyone needs neither. */
  readonly accessKey?: string;
  readonly groupToken?: string;
}

/** A group message: one multi-recipient sealed ciphertext, which the Relay fans out. */
export interface SharedPost {
  readonly key: string;
  readonly envelope: string;
  /** A group send token for exactly the accounts that `envelope` names. */
  readonly groupToken: string;
  readonly groupId: string;
  /** A post for an older revision is refused with `GROUP_CONFLICT`, so that no removed member gets it. */
  readonly revision: number;
  /** As in a {@link Post}. */
  readonly deliverWithinMs?: number;
}

/** A definite refusal: nothing was stored. */
export interface Refusal {
  readonly code: string;
  /** With `STALE_DEVICES`: all the current devices of the account. */
  readonly devices?: readonly DeviceRef[];
}

/** What a relay may report of a post that it accepted. */
export interface Acceptance {
  /** It had the post already, so this call stored no copy. */
  readonly duplicate?: boolean;
  /** When it drops an unacknowledged copy. */
  readonly expiresAt?: number;
}

/**
 * A post is accepted unless it is `refused`. After `STALE_DEVICES`, the request's later posts to the same account are
 * refused alike, so that none overtakes the one that must be encrypted again.
 */
export interface PostResult extends Acceptance {
  readonly refused?: Refusal;
  /** The ids of the devices that got no copy, since their mailboxes are full. */
  readonly leftOut?: readonly number[];
}

/** The accounts under `refused` got nothing, nor did the devices under `leftOut`. All others have the message. */
export interface SharedPostResult extends Acceptance {
  readonly refused?: readonly (Refusal & { readonly accountId: string })[];
  readonly leftOut?: readonly DeviceAddress[];
}

const key = text(16, 128, /^[\w-]+$/);
const deliverWithinMs = integer(0);
const groupToken = base64(256);
// The Relay checks size and encoding itself, since its envelope limit is settable and has its own code.
const envelope = text(1, Infinity);

export const posts: t.Type<readonly Post[]> = list(
  shape(
    { key, accountId, envelopes: list(t.type({ deviceId, registrationId, envelope }), 0, DEVICES_PER_ACCOUNT) },
    { partial: t.boolean, ephemeral: t.boolean, relayReceipt: t.boolean, wake: t.boolean, deliverWithinMs },
  ),
  1,
  POSTS_PER_REQUEST,
);

export const sealedPosts: Codec<SealedPosts> = shape({ posts }, { accessKey, groupToken });
export const sharedPost: Codec<SharedPost> = shape(
  { key, envelope, groupToken, groupId, revision: integer(1) },
  { deliverWithinMs },
);

export const errorCode = text(1, 64, /^[A-Z][A-Z0-9_]*$/);
const devices = list(deviceRef, 0, DEVICES_PER_ACCOUNT);
const acceptance = { duplicate: t.boolean, expiresAt: timestamp };

export const postResults: t.Type<readonly PostResult[]> = list(
  t.partial({
    ...acceptance,
    refused: shape({ code: errorCode }, { devices }),
    leftOut: list(deviceId, 0, DEVICES_PER_ACCOUNT),
  }),
  1,
  POSTS_PER_REQUEST,
);

export const sharedPostResult: Codec<SharedPostResult> = t.partial({
  ...acceptance,
  refused: list(shape({ accountId, code: errorCode }, { devices }), 0, GROUP_MEMBERS),
  leftOut: list(t.type({ accountId, deviceId }), 0, GROUP_MEMBERS * DEVICES_PER_ACCOUNT),
});
