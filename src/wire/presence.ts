import * as t from 'io-ts';
import { base64, type Codec, integer, list, shape, timestamp } from './codec.js';
import { accountId } from './keys.js';
import { WATCHES_PER_FRAME } from './limits.js';

/** Whether an account has a device connected. */
export interface Presence {
  /** `unknown` unless the account shares its presence with this one. */
  state: 'online' | 'offline' | 'unknown';
  /** With `offline`: when its last device left, rounded down to the minute. */
  lastSeenAt?: number;
}

/** Lets its holder watch an account. It replaces one of the same `version` or a lower one. */
export interface PresenceSecret {
  readonly secret: string;
  readonly version: number;
}

/** For a device that may have no socket. */
export interface PresenceUpdate extends PresenceSecret {
  /** False: what the Relay knows of this device's presence is forgotten. */
  readonly shares: boolean;
}

export type PresenceRequest =
  /** The account is online while this socket is open. */
  | ({ readonly type: 'share-presence' } & PresenceSecret)
  /** Watches last as long as the socket. Each one that is added is answered, and replaces any of the same account. */
  | {
      readonly type: 'watch';
      readonly add: readonly { readonly accountId: string; readonly secret: string }[];
      readonly remove: readonly string[];
    };

export type PresenceReport =
  | { readonly type: 'presence'; readonly accounts: readonly (Presence & { readonly accountId: string })[] }
  | { readonly type: 'watches-refused'; readonly accountIds: readonly string[]; readonly limit: number };

export const PRESENCE_SECRET_BYTES = 16;
export const UNKNOWN_PRESENCE: Presence = Object.freeze({ state: 'unknown' });

const secret = base64(PRESENCE_SECRET_BYTES);
const accountIds = list(accountId, 0, WATCHES_PER_FRAME);
const state = t.keyof({ online: null, offline: null, unknown: null });

export const presenceSecret = t.type({ secret, version: integer(0) });
export const presenceUpdate: Codec<PresenceUpdate> = t.type({ ...presenceSecret.props, shares: t.boolean });

export const presenceRequests = new Map<string, Codec<PresenceRequest>>([
  ['share-presence', t.type({ type: t.literal('share-presence'), ...presenceSecret.props })],
  [
    'watch',
    t.type({
      type: t.literal('watch'),
      add: list(t.type({ accountId, secret }), 0, WATCHES_PER_FRAME),
      remove: accountIds,
    }),
  ],
]);

export const presenceReports = new Map<string, Codec<PresenceReport>>([
  [
    'presence',
    t.type({
      type: t.literal('presence'),
      accounts: list(shape({ accountId, state }, { lastSeenAt: timestamp }), 0, WATCHES_PER_FRAME),
    }),
  ],
  ['watches-refused', t.type({ type: t.literal('watches-refused'), accountIds, limit: integer(0) })],
]);
