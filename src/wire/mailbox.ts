import * as t from 'io-ts';
import { type Codec, integer, list, shape, text, timestamp } from './codec.js';
import { IDS_PER_ACK, IDS_PER_RECEIPT, MAX_DEVICE_ID, PAGE_MESSAGES, PAGE_RECEIPTS } from './limits.js';

/** One device of one account, as the Relay knows it. */
export interface DeviceAddress {
  readonly accountId: string;
  readonly deviceId: number;
}

/** One ciphertext in a device's mailbox. */
export interface MailboxMessage {
  /** Given by the Relay, and unique in the mailbox. */
  readonly messageId: string;
  /** Absent when the message is sealed. */
  readonly sender?: DeviceAddress;
  /** Base64, and opaque to the mailbox. */
  readonly envelope: string;
  readonly enqueuedAt: number;
}

/** The Relay's word that a device acknowledged messages. */
export interface RelayReceipt {
  /** The same on every replay. */
  readonly receiptId: string;
  readonly recipient: DeviceAddress;
  /** The idempotency keys of the sender's posts. */
  readonly messageIds: readonly string[];
  readonly deliveredAt: number;
}

/** A message that the Relay keeps but could not serve. */
export interface FailedEntry {
  readonly messageId: string;
  readonly reason: string;
}

/** The answer to a pull. */
export interface MailboxPage {
  readonly messages: readonly MailboxMessage[];
  readonly receipts?: readonly RelayReceipt[];
  readonly nextCursor?: string;
  /** Whether more is waiting. Absent means unknown. */
  readonly retainedWork?: boolean;
  readonly failedEntries?: readonly FailedEntry[];
}

/** What to remove from a mailbox. */
export interface Acknowledgment {
  readonly messageIds: readonly string[];
  readonly receiptIds?: readonly string[];
}

/** How many items an acknowledgment removed. */
export interface AcknowledgmentResult {
  readonly acknowledged: number;
  readonly receiptsAcknowledged?: number;
}

export const deviceId = integer(1, MAX_DEVICE_ID);
export const messageId = text(1, 128);
export const receiptId = text(43, 43, /^[\w-]+$/);
const deviceAddress = t.type({ accountId: t.string, deviceId: integer(0) });

export const mailboxMessage: t.Type<MailboxMessage> = shape(
  { messageId, envelope: t.string, enqueuedAt: timestamp },
  { sender: deviceAddress },
);

export const relayReceipt: t.Type<RelayReceipt> = t.type({
  receiptId,
  recipient: deviceAddress,
  messageIds: list(messageId, 1, IDS_PER_RECEIPT),
  deliveredAt: timestamp,
});

export const failedEntry: t.Type<FailedEntry> = t.type({ messageId, reason: t.string });

export const pullRequest: Codec<{ readonly cursor?: string }> = t.partial({ cursor: t.string });

export const mailboxPage: Codec<MailboxPage> = shape(
  { messages: list(mailboxMessage, 0, PAGE_MESSAGES) },
  {
    receipts: list(relayReceipt, 0, PAGE_RECEIPTS),
    nextCursor: t.string,
    retainedWork: t.boolean,
    failedEntries: t.readonlyArray(failedEntry),
  },
);

export const acknowledgment: Codec<Acknowledgment> = shape(
  { messageIds: list(messageId, 0, IDS_PER_ACK) },
  { receiptIds: list(receiptId, 0, IDS_PER_ACK) },
);

export const acknowledgmentResult: Codec<AcknowledgmentResult> = shape(
  { acknowledged: integer(0) },
  { receiptsAcknowledged: integer(0) },
);
