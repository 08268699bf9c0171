import * as t from 'io-ts';
import { base64, type Codec, integer, list, shape, text, timestamp } from './codec.js';
import { accountId } from './keys.js';
import { GROUP_MEMBERS } from './limits.js';

/**
 * The next revision of a group; number 1 creates it. `revision` is signed and encrypted, and is all that members
 * believe. The lists repeat its effect, so that the Relay knows whom to serve. Repeating a change is safe.
 */
export interface GroupChange {
  readonly groupId: string;
  readonly number: number;
  readonly revision: string;
  readonly added: readonly string[];
  readonly removed: readonly string[];
  /** Accounts that become admins. */
  readonly promoted: readonly string[];
}

/** The revisions after a given number, oldest first. A former member gets none past the one that removed it. */
export interface GroupHistory {
  /** `at` is when the Relay accepted the revision. */
  readonly revisions: readonly { readonly revision: string; readonly at: number }[];
  /** The page was cut short: ask again. */
  readonly more: boolean;
  /** The number of the last revision that the caller may read. After a restore it can be below the caller's own. */
  readonly head?: number;
}

/** What a member needs to make group send tokens. */
export interface GroupEndorsements {
  /** The current members, in the order of their endorsements. */
  readonly members: readonly string[];
  /** The libsignal `GroupMasterKey` under which they were issued. It is the Relay's, and protects nothing else. */
  readonly masterKey: string;
  /** A libsignal `GroupSendEndorsementsResponse`. */
  readonly endorsements: string;
  /** The Relay's clock. */
  readonly time: number;
}

export const groupId = text(43, 43, /^[\w-]+$/);
const accounts = list(accountId, 0, GROUP_MEMBERS);
const revision = base64(1024 * 1024);

export const groupChange: Codec<GroupChange> = t.type({
  groupId,
  number: integer(1),
  revision,
  added: accounts,
  removed: accounts,
  promoted: accounts,
});

export const groupHistory: Codec<GroupHistory> = shape(
  { revisions: list(t.type({ revision, at: timestamp }), 0, 100), more: t.boolean },
  { head: integer(0) },
);

export const groupEndorsements: Codec<GroupEndorsements> = t.type({
  members: accounts,
  masterKey: base64(32),
  endorsements: base64(128 * 1024),
  time: timestamp,
});

/** libsignal's `ServerPublicParams`, against which endorsements are checked. */
export const publicParams = base64(4096);
