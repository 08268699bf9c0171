// The history, as the store and an archive hold it.

import * as t from 'io-ts';
import { integer, list, shape, text, timestamp } from '../wire/codec.js';
import { groupId } from '../wire/groups.js';
import { accountId, publicKey } from '../wire/keys.js';
import { deviceId } from '../wire/mailbox.js';
import { pointer } from './attachments.js';
import { blockEntry } from './blocks.js';
import {
  MAX_ATTACHMENTS,
  MAX_BODY_BYTES,
  MAX_CONTENT_TYPE_LENGTH,
  MAX_EMOJI_LENGTH,
  MAX_ID_LENGTH,
  MAX_REACTIONS,
} from './limits.js';

const name = text(1, 1024);
const id = text(1, MAX_ID_LENGTH);
/** Of two updates to the same thing, the one whose version sorts later wins. */
const version = text(1, 64);

const message = shape(
  { id, clientMessageId: id, sender: t.type({ account: name, deviceId }), sentAt: timestamp, arrivedSealed: t.boolean },
  {
    contentType: text(0, MAX_CONTENT_TYPE_LENGTH),
    groupId,
    sentTo: name,
    attachments: list(pointer, 1, MAX_ATTACHMENTS),
    replyTo: id,
    expiresInMs: integer(1),
  },
);

export const storedEntry = shape(
  {
    message,
    body: t.union([text(0, MAX_BODY_BYTES), t.type({ base64: text(0, 2 * MAX_BODY_BYTES) })]),
    /** The key under which it was sent. */
    identityKey: t.string,
  },
  {
    state: t.keyof({ pending: null, sent: null, failed: null, delivered: null, read: null, viewed: null }),
    /** By account. One that was taken back stays, without its emoji, so that an older one cannot replace it. */
    reactions: list(shape({ account: name, version }, { emoji: text(1, MAX_EMOJI_LENGTH) }), 0, MAX_REACTIONS),
    edit: t.type({ at: timestamp, version }),
    retracted: t.literal(true),
  },
);

export type StoredEntry = t.TypeOf<typeof storedEntry>;

// What the frames of an archive hold. The first names the account, and each further one is a list of records.

export const archiveOwner = t.type({ account: name });

export const pinRecord = t.type({ pin: shape({ accountId, identityKey: publicKey }, { name, trusted: t.boolean }) });
export type PinRecord = t.TypeOf<typeof pinRecord>;

export const blockRecord = t.type({ block: blockEntry });

export const entryRecord = t.type({ position: integer(1, 2 ** 52 + 2 ** 51), isUnread: t.boolean, entry: storedEntry });
export type EntryRecord = t.TypeOf<typeof entryRecord>;
