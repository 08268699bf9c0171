import * as t from 'io-ts';
import type {
  Body,
  DecryptedEnvelope,
  Device,
  Diagnostics,
  Group,
  IdentityChange,
  Receipt,
  SendResult,
  SendStatus,
} from '../client/api.js';
import { asSealstreamError, SealstreamError } from '../core/errors.js';
import { checked, shape } from '../wire/codec.js';
import { isBytes } from './json.js';

const { boolean, number, string, readonlyArray } = t;
const strings = readonlyArray(string);
const address = t.type({ account: string, deviceId: number });
const body = checked<Body>('body', (value) => string.is(value) || isBytes(value));

function oneOf<Word extends string>(...words: readonly Word[]): t.Type<Word> {
  return checked('word', (value) => words.includes(value as Word));
}

export const envelope: t.Type<DecryptedEnvelope> = shape(
  { id: string, clientMessageId: string, sender: address, body, sentAt: number, arrivedSealed: boolean },
  { contentType: string, groupId: string, sentTo: string },
);

export const receipt: t.Type<Receipt> = t.type({
  kind: oneOf('relay', 'delivered', 'read', 'viewed'),
  from: address,
  clientMessageIds: strings,
  at: number,
});

export const sendStatus: t.Type<SendStatus> = t.type({
  clientMessageId: string,
  state: oneOf('pending', 'sent', 'delivered', 'read', 'viewed', 'failed'),
});

export const sendResult: t.Type<SendResult> = shape(
  { id: string, clientMessageId: string, sentAt: number, recipientDeviceCount: number },
  { duplicate: boolean, expiresAt: number, skipped: readonlyArray(t.type({ account: string, code: string })) },
);

export const connectionState = shape(
  { state: oneOf('connecting', 'connected', 'reconnecting', 'stopped') },
  { reason: string },
);

export const diagnostics: t.Type<Diagnostics> = shape(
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

export const identityChange: t.Type<IdentityChange> = t.type({ account: string, safetyNumber: string });
export const device: t.Type<Device> = t.type({ deviceId: number, createdAt: number, current: boolean });

export const group: t.Type<Group> = t.type({
  groupId: string,
  title: string,
  members: strings,
  admins: strings,
  isMember: boolean,
});

/** One try at one message. `turn` tells the answer to this try from a late answer to an earlier one. */
export const work = t.type({ turn: number, message: envelope, attempt: number });
export type Work = t.TypeOf<typeof work>;

export const errorFields = shape(
  { code: string, message: string, retryable: boolean },
  { messageId: string, clientMessageId: string, pending: boolean, retryAfterMs: number },
);
export type ErrorFields = t.TypeOf<typeof errorFields>;

/** The cause stays behind, since it may hold anything. */
export function fieldsOf(error: unknown): ErrorFields {
  const { code, message, retryable, messageId, clientMessageId, pending, retryAfterMs } = asSealstreamError(error);
  return { code, message, retryable, messageId, clientMessageId, pending, retryAfterMs };
}

export function errorOf(fields: ErrorFields, cause?: unknown): SealstreamError {
  const { code, message, retryable, messageId, clientMessageId, pending, retryAfterMs } = fields;
  return new SealstreamError(code, message, { retryable, messageId, clientMessageId, pending, retryAfterMs, cause });
}
