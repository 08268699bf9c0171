import * as t from 'io-ts';
import { type Codec, list } from './codec.js';
import { IDS_PER_ACK, PAGE_MESSAGES, PAGE_RECEIPTS } from './limits.js';
import {
  type FailedEntry,
  failedEntry,
  type MailboxMessage,
  mailboxMessage,
  messageId,
  receiptId,
  type RelayReceipt,
  relayReceipt,
} from './mailbox.js';

export const SOCKET_PATH = '/v1/mailbox/connect';
export const SUBPROTOCOL = 'sealstream.v1';
export const TOKEN_SUBPROTOCOL_PREFIX = 'sealstream.auth.';
/** With this header in its handshake, a client takes several frames in one WebSocket message, parted by the separator. */
export const JOINED_FRAMES_HEADER = 'sealstream-joined-frames';
/** JSON cannot hold this character unescaped. */
export const FRAME_SEPARATOR = '\u001e';
export const PING = 'ping';
export const PONG = 'pong';

export const CLOSE_CODES = {
  shuttingDown: 1001,
  refusedFrame: 1008,
  revoked: 4403,
  replaced: 4409,
  accountSuspended: 4423,
  upgradeRequired: 4426,
} as const;

/** A frame from the Relay, `pong` aside. */
export type RelayFrame =
  | { readonly type: 'durable-message'; readonly message: MailboxMessage; readonly more?: boolean }
  | { readonly type: 'ephemeral-message'; readonly message: MailboxMessage }
  | { readonly type: 'delivery-receipt'; readonly receipts: readonly RelayReceipt[] }
  | { readonly type: 'failed-entries'; readonly failedEntries: readonly FailedEntry[] };

/** A frame from the client, `ping` aside. */
export type ClientFrame =
  | { readonly type: 'acknowledge'; readonly messageIds: readonly string[] }
  | { readonly type: 'acknowledge-receipts'; readonly receiptIds: readonly string[] }
  | { readonly type: 'credit'; readonly messageId: string }
  | { readonly type: 'ephemeral-accepted'; readonly messageId: string };

export const relayFrames: ReadonlyMap<string, Codec<RelayFrame>> = new Map<string, Codec<RelayFrame>>([
  ['durable-message', t.type({ type: t.literal('durable-message'), message: mailboxMessage })],
  ['ephemeral-message', t.type({ type: t.literal('ephemeral-message'), message: mailboxMessage })],
  ['delivery-receipt', t.type({ type: t.literal('delivery-receipt'), receipts: list(relayReceipt, 0, PAGE_RECEIPTS) })],
  ['failed-entries', t.type({ type: t.literal('failed-entries'), failedEntries: list(failedEntry, 0, PAGE_MESSAGES) })],
]);

export const clientFrames: ReadonlyMap<string, Codec<ClientFrame>> = new Map<string, Codec<ClientFrame>>([
  ['acknowledge', t.type({ type: t.literal('acknowledge'), messageIds: list(messageId, 0, IDS_PER_ACK) })],
  [
    'acknowledge-receipts',
    t.type({ type: t.literal('acknowledge-receipts'), receiptIds: list(receiptId, 0, IDS_PER_ACK) }),
  ],
  ['credit', t.type({ type: t.literal('credit'), messageId })],
  ['ephemeral-accepted', t.type({ type: t.literal('ephemeral-accepted'), messageId })],
]);

const typedFrame = t.type({ type: t.string });

/** A frame of an unknown type is to be ignored; a refused one closes the socket. */
export function decodeFrame<F>(known: ReadonlyMap<string, Codec<F>>, json: unknown): F | 'unknown' | 'refused' {
  if (!typedFrame.is(json)) return 'refused';
  const codec = known.get(json.type);
  if (!codec) return 'unknown';
  return codec.is(json) ? json : 'refused';
}
