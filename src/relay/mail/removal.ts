import type { AcknowledgmentResult } from '../../wire/mailbox.js';
import type { Context } from '../context.js';
import type { Transaction } from '../storage/port.js';
import { type Device, devices, type Message, type Receipt, receipts } from '../storage/tables.js';
import { dropUnusedBodies } from './bodies.js';
import { formatAddress, takePosition } from './entries.js';

/** Past this, a mailbox's oldest Relay receipts make room. */
const RECEIPTS_PER_MAILBOX = 20_000;

/** What one acknowledgment names. */
export interface Positions {
  readonly messages: readonly number[];
  readonly receipts: readonly number[];
}

type Removed = Pick<Message, 'position' | 'size' | 'receiptMailbox' | 'receiptKey' | 'bodyId'>;

const DEVICES = `SELECT ${devices.selection} FROM devices WHERE mailbox = ANY(?) ORDER BY mailbox`;
/** The caller's account, and those that get a receipt. */
const AFFECTED_ACCOUNTS = `SELECT id FROM accounts WHERE id IN (SELECT account_id FROM devices WHERE mailbox IN (
    SELECT CAST(? AS BIGINT) UNION SELECT receipt_mailbox FROM messages WHERE mailbox = ? AND position = ANY(?)
  )) ORDER BY id`;

/** These two keep the counters of `device`, which is locked, and which the caller must save. */
export async function removeMessages(tx: Transaction, device: Device, at: readonly number[]): Promise<Removed[]> {
  if (at.length === 0) return [];
  const removed = await tx.all<Removed>(
    `DELETE FROM messages WHERE mailbox = ? AND position = ANY(?)
      RETURNING position, size, receipt_mailbox AS "receiptMailbox", receipt_key AS "receiptKey", body_id AS "bodyId"`,
    device.mailbox,
    at,
  );
  device.messageCount -= removed.length;
  device.messageBytes -= removed.reduce((bytes, { size }) => bytes + size, 0);
  await dropUnusedBodies(tx, removed);
  return removed;
}

export async function removeReceipts(tx: Transaction, device: Device, at: readonly number[]): Promise<number> {
  if (at.length === 0) return 0;
  const statement = 'DELETE FROM receipts WHERE mailbox = ? AND position = ANY(?) RETURNING position';
  const { length } = await tx.all(statement, device.mailbox, at);
  device.receiptCount -= length;
  return length;
}

async function makeRoomForReceipt(tx: Transaction, device: Device): Promise<void> {
  if (device.receiptCount < RECEIPTS_PER_MAILBOX) return;
  const statement = 'SELECT position FROM receipts WHERE mailbox = ? ORDER BY position LIMIT 1';
  const oldest = (await tx.all<Receipt>(statement, device.mailbox)).map(({ position }) => position);
  await removeReceipts(tx, device, oldest);
}

async function leaveReceipts(context: Context, tx: Transaction, by: Device, removed: Removed[]): Promise<void> {
  const owed = removed.filter(({ receiptKey }) => receiptKey !== null).sort((a, b) => a.position - b.position);
  if (owed.length === 0) return;
  const senders = await tx.all<Device>(DEVICES, [...new Set(owed.map(({ receiptMailbox }) => Number(receiptMailbox)))]);
  const deliveredAt = Math.floor(context.runtime.wallNow());
  const expiresAt = context.clock.runningTime() + context.settings.retentionMs;
  const rows: Receipt[] = [];
  for (const sender of senders) {
    const { mailbox } = sender;
    const keys = owed.filter(({ receiptMailbox }) => receiptMailbox === mailbox).map(({ receiptKey }) => receiptKey);
    await makeRoomForReceipt(tx, sender);
    sender.receiptCount += 1;
    const position = takePosition(sender, deliveredAt, expiresAt);
    rows.push({ mailbox, position, deliveredAt, expiresAt, recipient: formatAddress(by), postKeys: keys.join(' ') });
  }
  await tx.insert(receipts, rows);
  await tx.insert(devices, senders);
  tx.publish({ type: 'receiptsStored', mailboxes: senders.map(({ mailbox }) => mailbox) });
}

/**
 * Removes what the acknowledgments name, and leaves the Relay receipts that this earns, in one transaction.
 * A socket frees its own windows, so only a removal over HTTP is announced.
 */
export async function acknowledge(
  context: Context,
  mailbox: number,
  acknowledgments: readonly Positions[],
  via: 'http' | 'socket',
): Promise<Required<AcknowledgmentResult>> {
  const named = acknowledgments.flatMap(({ messages }) => messages);
  const namedReceipts = acknowledgments.flatMap(({ receipts }) => receipts);
  const result = await context.storage.write(async (tx) => {
    await tx.lock(AFFECTED_ACCOUNTS, mailbox, mailbox, named);
    const [device] = await tx.all<Device>(DEVICES, [mailbox]);
    if (!device) return { acknowledged: 0, receiptsAcknowledged: 0 };

    let acknowledged = 0;
    for (const { messages } of acknowledgments) {
      const removed = await removeMessages(tx, device, messages);
      await leaveReceipts(context, tx, device, removed);
      acknowledged += removed.length;
    }
    const receiptsAcknowledged = await removeReceipts(tx, device, namedReceipts);
    if (acknowledged + receiptsAcknowledged > 0) await tx.insert(devices, [device]);
    if (via === 'http') {
      const [lastMessage, lastReceipt] = [Math.max(0, ...named), Math.max(0, ...namedReceipts)];
      tx.publish({ type: 'removed', mailbox, lastMessage, lastReceipt });
    }
    return { acknowledged, receiptsAcknowledged };
  });
  context.count('messagesAcknowledged', result.acknowledged);
  return result;
}
