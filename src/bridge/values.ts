import * as t from 'io-ts';
import type {
  Attachment,
  Body,
  DecryptedEnvelope,
  Device,
  Diagnostics,
  Entry,
  Group,
  IdentityChange,
  MessageUpdate,
  Receipt,
  Recipient,
  SendResult,
  SendStatus,
} from '../client/api.js';
import type { Values } from '../client/members.js';
import { asSealstreamError, SealstreamError } from '../core/errors.js';
import { checked, type Codec, shape } from '../wire/codec.js';
import { isBytes } from './json.js';

const { boolean, number, string, readonlyArray } = t;
const strings = readonlyArray(string);
const address = t.type({ account: string, deviceId: number });
const body = checked<Body>('body', (value) => string.is(value) || isBytes(value));

function oneOf<Word extends string>(...words: readonly Word[]): t.Type<Word> {
  return checked('word', (value) => words.includes(value as Word));
}

const attachment: t.Type<Attachment> = shape({ id: string, size: number, contentType: string }, { name: string });

const envelope: t.Type<DecryptedEnvelope> = shape(
  { id: string, clientMessageId: string, sender: address, body, sentAt: number, arrivedSealed: boolean },
  {
    contentType: string,
    groupId: string,
    sentTo: string,
    attachments: readonlyArray(attachment),
    replyTo: string,
    expiresInMs: number,
  },
);

const update: t.Type<MessageUpdate> = t.intersection([
  shape({ messageId: string, from: address, at: number }, { groupId: string }),
  t.union([
    t.type({ kind: oneOf('reaction'), emoji: t.union([string, t.null]) }),
    t.type({ kind: oneOf('edit'), body }),
    t.type({ kind: oneOf('retraction', 'read') }),
  ]),
]);

const receipt: t.Type<Receipt> = t.type({
  kind: oneOf('relay', 'delivered', 'read', 'viewed'),
  from: address,
  clientMessageIds: strings,
  at: number,
});

const sendState = oneOf('pending', 'sent', 'delivered', 'read', 'viewed', 'failed');
const recipient: t.Type<Recipient> = t.union([string, t.type({ groupId: string })]);
const sendStatus: t.Type<SendStatus> = shape(
  { clientMessageId: string, state: sendState },
  { to: recipient, code: string },
);

const entry: t.Type<Entry> = t.intersection([
  envelope,
  shape(
    { reactions: readonlyArray(t.type({ account: string, emoji: string })) },
    { state: sendState, editedAt: number, retracted: t.literal(true) },
  ),
]);

const sendResult: t.Type<SendResult> = shape(
  { id: string, clientMessageId: string, sentAt: number, recipientDeviceCount: number },
  {
    duplicate: boolean,
    expiresAt: number,
    skipped: readonlyArray(t.type({ account: string, code: string })),
    skippedDevices: readonlyArray(address),
  },
);

const connectionState = shape(
  { state: oneOf('connecting', 'connected', 'reconnecting', 'stopped') },
  { reason: string },
);

const diagnostics: t.Type<Diagnostics> = shape(
  {
    queueDepth: number,
    queueCapacity: number,
    heldReceipts: number,
    ephemeralDepth: number,
    failedWork: number,
    ackInFlight: boolean,
    pullInFlight: boolean,
    waits: readonlyArray(
      t.type({ kind: oneOf('reconnect', 'recovery', 'failed-work', 'failed-pull', 'lost-ack'), durationMs: number }),
    ),
    pendingMessages: number,
    parkedMessages: number,
    pendingSends: number,
  },
  { oldestPendingAgeMs: number },
);

const identityChange: t.Type<IdentityChange> = t.type({ account: string, safetyNumber: string });
const device: t.Type<Device> = shape(
  { deviceId: number, createdAt: number, current: boolean },
  { name: string, lastSeenAt: number },
);

const group: t.Type<Group> = t.type({
  groupId: string,
  title: string,
  members: strings,
  admins: strings,
  isMember: boolean,
});

/** One try at one message. `turn` tells the answer to this try from a late answer to an earlier one. */
export const work = shape({ turn: number, message: envelope, attempt: number }, { isAhead: boolean });
export type Work = t.TypeOf<typeof work>;

export const errorFields = shape(
  { code: string, message: string, retryable: boolean },
  { messageId: string, clientMessageId: string, pending: boolean, retryAfterMs: number, networkCause: string },
);
export type ErrorFields = t.TypeOf<typeof errorFields>;

/** A value as it crosses the bridge: an error crosses as its fields. */
export type OnWire<T> = T extends SealstreamError ? ErrorFields : T;

/** Checks what the host answers, by the value's name in the table of members. */
export const CODECS: { readonly [Name in keyof Values]: Codec<OnWire<Values[Name]>> } = {
  nothing: checked<void>('nothing', (value) => value === undefined),
  text: string,
  flag: boolean,
  deliveries: readonlyArray(shape({ account: string, state: sendState }, { code: string })),
  connection: connectionState,
  conversations: readonlyArray(shape({ with: recipient, unread: number }, { last: entry })),
  devices: readonlyArray(device),
  diagnostics,
  // A host of version 0.1 gives no `id`.
  enqueued: shape({ clientMessageId: string }, { id: string }) as Codec<Values['enqueued']>,
  entries: readonlyArray(entry),
  error: errorFields,
  group,
  groups: readonlyArray(group),
  identityChange,
  maybeGroup: checked<Group | undefined>('group', (value) => value === undefined || group.is(value)),
  message: envelope,
  presence: shape({ state: oneOf('online', 'offline', 'unknown') }, { lastSeenAt: number }),
  receipt,
  recipients: readonlyArray(recipient),
  sendResult,
  sendStatus,
  stream: checked<ReadableStream<Uint8Array>>('stream', (value) => value instanceof ReadableStream),
  transfer: shape(
    { id: string, direction: oneOf('up', 'down'), bytes: number, size: number },
    { clientMessageId: string },
  ),
  update,
};

/** The cause is left out, since it may hold anything, but for the words in which the network says why it failed. */
export function fieldsOf(error: unknown): ErrorFields {
  const { code, message, retryable, messageId, clientMessageId, pending, retryAfterMs, cause } =
    asSealstreamError(error);
  const networkCause = code === 'RELAY_UNREACHABLE' && cause instanceof Error ? cause.message : undefined;
  return { code, message, retryable, messageId, clientMessageId, pending, retryAfterMs, networkCause };
}

export function errorOf(fields: ErrorFields, cause?: unknown): SealstreamError {
  const { code, message, retryable, messageId, clientMessageId, pending, retryAfterMs, networkCause } = fields;
  if (networkCause !== undefined) cause ??= new Error(networkCause);
  return new SealstreamError(code, message, { retryable, messageId, clientMessageId, pending, retryAfterMs, cause });
}
