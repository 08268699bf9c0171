import * as t from 'io-ts';
import { type Bytes, fromUtf8, toUtf8, viewOf } from '../core/bytes.js';
import { base64, integer, list, parseJson, shape, text, timestamp } from '../wire/codec.js';
import { groupId } from '../wire/groups.js';
import { publicKey } from '../wire/keys.js';
import { deviceId } from '../wire/mailbox.js';
import { presenceSecret } from '../wire/presence.js';
import { pointer } from './attachments.js';
import { blockEntry } from './blocks.js';
import {
  BLOCKS_PER_NOTICE,
  IDS_PER_DELIVERY_RECEIPT,
  MAX_BODY_BYTES,
  MAX_CONTENT_TYPE_LENGTH,
  MAX_EMOJI_LENGTH,
  MAX_ID_LENGTH,
  MAX_RESENDS,
} from './limits.js';

const from = text(1, 1024);
const clientMessageId = text(1, MAX_ID_LENGTH);
const clientMessageIds = list(clientMessageId, 1, IDS_PER_DELIVERY_RECEIPT);

/** Names a group at one revision, with the key that opens its revisions. */
export const groupRef = t.type({ groupId, key: base64(32), revision: integer(1), hash: groupId });
export type GroupRef = t.TypeOf<typeof groupRef>;

const messageId = text(1, MAX_ID_LENGTH);
const messageIds = list(messageId, 1, IDS_PER_DELIVERY_RECEIPT);
const encoding = t.keyof({ bytes: null, utf8: null, utf16le: null });

/** Every kind of content, and its fields. A kind grows by optional fields only. */
const KINDS = {
  /** A message of the app. Only this kind may be ephemeral, or travel under a sender key. */
  message: shape(
    {
      clientMessageId,
      tag: text(1, 64),
      sentAt: timestamp,
      encoding,
      wantsReceipt: t.boolean,
    },
    {
      contentType: text(0, MAX_CONTENT_TYPE_LENGTH),
      to: from,
      group: groupRef,
      // It is checked later, so that an ill-formed attachment does not cost the message.
      attachments: t.unknown,
      replyTo: messageId,
      expiresInMs: integer(1),
      // Only in a direct message.
      presence: presenceSecret,
      // In the copy of a first direct message for the sender's other devices: the identity that it went to.
      toKey: publicKey,
    },
  ),
  /** Changes a message. An edit has a body, and its message's `expiresInMs`. A reaction without `emoji` takes one back. */
  update: shape(
    {
      change: t.keyof({ reaction: null, edit: null, retraction: null }),
      messageId,
      at: timestamp,
      serial: integer(0),
    },
    { to: from, group: groupRef, emoji: text(1, MAX_EMOJI_LENGTH), encoding, expiresInMs: integer(1) },
  ),
  /** Another device of this account has read these messages. */
  read: shape({ messageIds, at: timestamp }, { groupId }),
  /** How far these messages, which another device of this account sent, have come. */
  progress: t.type({ messageIds, state: t.keyof({ failed: null, delivered: null, read: null, viewed: null }) }),
  /** A part of the history, for a device that has just joined the sender's account. */
  archive: t.type({ file: pointer, passphrase: text(1, 64) }),
  /** `sentBy` is the device that sent the messages. Without it, that is the device which gets the receipt. */
  receipt: shape(
    { state: t.keyof({ delivered: null, read: null, viewed: null }), clientMessageIds, at: timestamp },
    { sentBy: deviceId },
  ),
  /** A device has handled edits, or the copies of messages that another device of its account sent. */
  synced: t.type({ clientMessageIds }),
  /** Entries of this account's block list. With `asks`, the sender has missed mail, and wants the whole list. */
  blocks: shape({ entries: list(blockEntry, 0, BLOCKS_PER_NOTICE) }, { asks: t.boolean }),
  /** Lets the recipient watch the sender's presence. */
  presence: presenceSecret,
  'sender-key': t.type({ groupId, senderKey: base64(512) }),
  /** A group has a new revision, or the Relay has lost some. For a new member, this is the invitation, unless it `isDeclined`. */
  group: shape({ group: groupRef }, { relayIsBehind: t.boolean, isDeclined: t.boolean }),
  /** The envelopes that a retry request asked for cannot be sent again. */
  lost: t.type({ serials: list(integer(0), 1, MAX_RESENDS + 1) }),
  /**
   * The sender has just joined the recipient's account. With `historyFor`, it asks whoever made that link for the history.
   * With `greeting` it only announces capabilities, under a kind that does no harm to version 0.1. With
   * `wantsGroups`, an admin who has reinstalled asks to be told of their groups.
   */
  linked: t.partial({
    historyFor: text(1, MAX_ID_LENGTH),
    greeting: t.keyof({ asks: null, answers: null }),
    wantsGroups: t.boolean,
  }),
};

/**
 * What version 0.1 would lose or misread, each with the bit by which a device announces that it knows it. None of it is
 * sent to a device that has not announced it. A bit is never reused.
 */
export const CAPABILITIES = {
  /** The kind `synced`. */
  synced: 1 << 0,
  /** A receipt whose `sentBy` names another device. */
  siblingReceipts: 1 << 1,
  /** The field `attachments`. A device without it is sent the message all the same, and shows its body. */
  attachments: 1 << 2,
  /** The kinds `update` and `read`, and the field `expiresInMs`. A device without it keeps a disappearing message. */
  updates: 1 << 3,
  /** The kinds `progress` and `archive`. Only a device that keeps a history announces it. */
  history: 1 << 4,
  /** The kinds `blocks` and `presence`. */
  people: 1 << 5,
} as const;

export type Capability = keyof typeof CAPABILITIES;
/** What every device of this release announces. */
export const OWN_CAPABILITIES =
  Object.values(CAPABILITIES).reduce((bits, bit) => bits | bit, 0) & ~CAPABILITIES.history;

export type Kind = keyof typeof KINDS;
export const KNOWN_KINDS = Object.keys(KINDS);

/** What one device tells another. `from` is a name to show, and is believed only if it hashes to the session's account. */
export type Content<K extends Kind = Kind> = {
  [Each in K]: { readonly kind: Each; readonly from: string } & t.TypeOf<(typeof KINDS)[Each]>;
}[K];

export interface Payload<K extends Kind = Kind> {
  readonly content: Content<K>;
  readonly body: Bytes;
}

const anyKind = t.type({ kind: text(1, 64), from });
const LENGTH_BYTES = 4;
const NO_BODY = new Uint8Array();

/** The length of the JSON, the JSON, then the body. */
export function writePayload(content: Content, body: Uint8Array = NO_BODY): Bytes {
  const json = toUtf8(JSON.stringify(content));
  const payload = new Uint8Array(LENGTH_BYTES + json.length + body.length);
  viewOf(payload).setUint32(0, json.length);
  payload.set(json, LENGTH_BYTES);
  payload.set(body, LENGTH_BYTES + json.length);
  return payload;
}

/** Gives `unknown` for a kind that a later release may know, and undefined for what is ill-formed. */
export function readPayload(payload: Bytes): Payload | 'unknown' | undefined {
  if (payload.length < LENGTH_BYTES) return undefined;
  const bodyAt = LENGTH_BYTES + viewOf(payload).getUint32(0);
  if (bodyAt > payload.length || payload.length - bodyAt > MAX_BODY_BYTES) return undefined;
  const content = parseJson(fromUtf8(payload.subarray(LENGTH_BYTES, bodyAt)));
  if (!anyKind.is(content)) return undefined;
  if (!Object.hasOwn(KINDS, content.kind)) return 'unknown';
  const fits: boolean = KINDS[content.kind as Kind].is(content);
  return fits ? { content: content as Content, body: payload.subarray(bodyAt) } : undefined;
}

/** Reads a stored payload. Undefined if it is missing, ill-formed or of another kind. */
export function readPayloadOfKind<K extends Kind>(kind: K, stored: Bytes | undefined): Payload<K> | undefined {
  const payload = stored && readPayload(stored);
  return typeof payload === 'object' && payload.content.kind === kind ? (payload as Payload<K>) : undefined;
}
