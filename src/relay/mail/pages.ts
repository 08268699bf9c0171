import { PAGE_BYTES } from '../../wire/limits.js';
import type { FailedEntry, MailboxMessage, RelayReceipt } from '../../wire/mailbox.js';
import type { Context } from '../context.js';
import { type Message, type Receipt, receipts } from '../storage/tables.js';
import { readBodies } from './bodies.js';
import { checksumOf, checksumOfBody, parseAddress, receiptIdOf } from './entries.js';

/** Leaves room in a page for 32 full receipts and for the JSON around 100 envelopes, and allows for base64. */
const PAGE_ENVELOPE_BYTES = ((PAGE_BYTES - 512 * 1024) * 3) / 4;

/** Of a message, given the running time. */
export const IS_IN_TIME = '(deliver_by IS NULL OR deliver_by > ?)';

const MESSAGES = `SELECT position, enqueued_at AS "enqueuedAt", size, checksum, sender, body_id AS "bodyId", head
  FROM messages WHERE mailbox = ? AND position > ? AND ${IS_IN_TIME} ORDER BY position LIMIT ?`;
const RECEIPTS = `SELECT ${receipts.selection} FROM receipts WHERE mailbox = ? AND position > ? ORDER BY position LIMIT ?`;

/** A run of a mailbox, oldest first. */
export interface Stretch<Item> {
  readonly items: readonly Item[];
  /** The position of each item. */
  readonly positions: readonly number[];
  /** The last position that was read, served or not. */
  readonly end?: number;
  readonly hasMore: boolean;
}

type Row = Pick<Message, 'position' | 'enqueuedAt' | 'size' | 'checksum' | 'sender' | 'bodyId' | 'head'>;

function fitting(rows: readonly Row[], limit: number): Row[] {
  let bytes = 0;
  return rows.filter(({ size }, index) => ((bytes += size) <= PAGE_ENVELOPE_BYTES || index === 0) && index < limit);
}

function intact({ position, enqueuedAt, checksum, sender, head }: Row, tail = ''): MailboxMessage | undefined {
  if (checksum !== checksumOf(sender, head, tail ? checksumOfBody(tail) : 0)) return undefined;
  const from = sender === null ? undefined : parseAddress(sender);
  return { messageId: String(position), sender: from, envelope: head + tail, enqueuedAt };
}

/** A message that was acknowledged while we read it has lost its body, and is not corrupt. */
async function failedEntries(context: Context, mailbox: number, suspects: readonly number[]): Promise<FailedEntry[]> {
  const corrupt = await context.storage.all<Pick<Message, 'position'>>(
    'SELECT position FROM messages WHERE mailbox = ? AND position = ANY(?) ORDER BY position',
    mailbox,
    suspects,
  );
  context.count('messagesCorrupt', corrupt.length);
  if (corrupt.length > 0) context.settings.logger.warn({ mailbox, count: corrupt.length }, 'Stored mail is corrupt');
  return corrupt.map(({ position }) => ({ messageId: String(position), reason: 'checksum' }));
}

export async function readMessages(
  context: Context,
  mailbox: number,
  after: number,
  limit: number,
): Promise<Stretch<MailboxMessage> & { failed: readonly FailedEntry[] }> {
  const found = await context.storage.all<Row>(MESSAGES, mailbox, after, context.clock.runningTime(), limit + 1);
  const rows = fitting(found, limit);
  const bodies = await readBodies(context.storage, rows);
  const items: MailboxMessage[] = [];
  const positions: number[] = [];
  const suspects: number[] = [];
  for (const row of rows) {
    const message = intact(row, bodies.get(row.bodyId));
    if (message) items.push(message);
    (message ? positions : suspects).push(row.position);
  }
  const failed = suspects.length > 0 ? await failedEntries(context, mailbox, suspects) : [];
  return { items, positions, failed, end: rows.at(-1)?.position, hasMore: found.length > rows.length };
}

export async function readReceipts(
  { storage }: Context,
  mailbox: number,
  after: number,
  limit: number,
): Promise<Stretch<RelayReceipt>> {
  const found = await storage.all<Receipt>(RECEIPTS, mailbox, after, limit + 1);
  const rows = found.slice(0, limit);
  const items = rows.map(({ position, recipient, postKeys, deliveredAt }) => ({
    receiptId: receiptIdOf(position),
    recipient: parseAddress(recipient),
    messageIds: postKeys.split(' '),
    deliveredAt,
  }));
  const positions = rows.map(({ position }) => position);
  return { items, positions, end: positions.at(-1), hasMore: found.length > rows.length };
}
