import * as t from 'io-ts';
import { asBuffer, type Bytes } from '../../crypto/bytes.js';
import { base64, integer, list, parseJson, shape, text, timestamp } from '../../wire/codec.js';
import { groupId } from '../../wire/groups.js';
import type { Body } from '../api.js';
import { MAX_BODY_BYTES, MAX_CONTENT_TYPE_LENGTH, MAX_ID_LENGTH, MAX_RESENDS, RECEIPT_BATCH_SIZE } from '../limits.js';

const from = text(1, 1024);
const clientMessageId = text(1, MAX_ID_LENGTH);

/** Names a group at one revision, with the key that opens its revisions. */
export const groupRef = t.type({ groupId, key: base64(32), revision: integer(1), hash: groupId });

const message = shape(
  {
    kind: t.literal('message'),
    from,
    clientMessageId,
    tag: text(1, 64),
    sentAt: timestamp,
    encoding: t.keyof({ bytes: null, utf8: null, utf16le: null }),
    wantsReceipt: t.boolean,
  },
  { contentType: text(0, MAX_CONTENT_TYPE_LENGTH), to: from, group: groupRef },
);

const receipt = t.type({
  kind: t.literal('receipt'),
  from,
  state: t.keyof({ delivered: null, read: null, viewed: null }),
  clientMessageIds: list(clientMessageId, 1, RECEIPT_BATCH_SIZE),
  at: timestamp,
});

const content = t.union([
  message,
  receipt,
  t.type({ kind: t.literal('sender-key'), from, groupId, senderKey: base64(512) }),
  t.type({ kind: t.literal('group'), from, group: groupRef }),
  t.type({ kind: t.literal('lost'), from, serials: list(integer(0), 1, MAX_RESENDS + 1) }),
  t.type({ kind: t.literal('linked'), from }),
]);

export type GroupRef = t.TypeOf<typeof groupRef>;
export type MessageContent = t.TypeOf<typeof message>;
export type ReceiptContent = t.TypeOf<typeof receipt>;

/** What one device tells another. `from` is a name to show, and is believed only if it hashes to the session's account. */
export type Content = t.TypeOf<typeof content>;

export interface Payload<C extends Content = Content> {
  readonly content: C;
  readonly body: Bytes;
}

const LENGTH_BYTES = 4;
const NO_BODY = new Uint8Array();

/** The length of the JSON, the JSON, then the body. */
export function writePayload(value: Content, body: Uint8Array = NO_BODY): Bytes {
  const json = JSON.stringify(value);
  const bodyAt = LENGTH_BYTES + Buffer.byteLength(json);
  const payload = Buffer.allocUnsafe(bodyAt + body.length);
  payload.writeUInt32BE(bodyAt - LENGTH_BYTES);
  payload.write(json, LENGTH_BYTES);
  payload.set(body, bodyAt);
  return payload;
}

/** Undefined for what is ill-formed, or of an unknown kind. */
export function readPayload(bytes: Uint8Array): Payload | undefined {
  const payload = asBuffer(bytes);
  if (payload.length < LENGTH_BYTES) return undefined;
  const bodyAt = LENGTH_BYTES + payload.readUInt32BE();
  if (bodyAt > payload.length || payload.length - bodyAt > MAX_BODY_BYTES) return undefined;
  const value = parseJson(payload.toString('utf8', LENGTH_BYTES, bodyAt));
  return content.is(value) ? { content: value, body: payload.subarray(bodyAt) } : undefined;
}

/** UTF-8 cannot carry half a surrogate pair, and a body must arrive exactly as it was sent. */
export function encodingOf(body: Body): MessageContent['encoding'] {
  if (typeof body !== 'string') return 'bytes';
  return /\p{Cs}/u.test(body) ? 'utf16le' : 'utf8';
}

export function encodeBody(body: Body, encoding: MessageContent['encoding']): Uint8Array {
  return typeof body === 'string' ? Buffer.from(body, encoding as BufferEncoding) : body;
}

export function decodeBody({ content: { encoding }, body }: Payload<MessageContent>): Body {
  return encoding === 'bytes' ? new Uint8Array(body) : asBuffer(body).toString(encoding);
}
