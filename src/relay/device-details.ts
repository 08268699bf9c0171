// What helps a user to tell their devices apart. It is kept beside the devices, whose rows change with every message.

import { DAY_MS } from '../core/durations.js';
import type { DeviceRecord } from '../wire/accounts.js';
import type { Context } from './context.js';
import type { Reader, Transaction } from './storage/port.js';
import type { Device } from './storage/tables.js';

const NOTE_SEEN = `INSERT INTO device_details (mailbox, seen_on) SELECT mailbox, CAST(? AS BIGINT) FROM devices WHERE mailbox = ?
  ON CONFLICT (mailbox) DO UPDATE SET seen_on = excluded.seen_on`;
const SET_NAME = `INSERT INTO device_details (mailbox, name) VALUES (?, ?)
  ON CONFLICT (mailbox) DO UPDATE SET name = excluded.name`;
const RECORDS = `SELECT device_id AS "deviceId", created_at AS "createdAt", name, seen_on AS "lastSeenAt"
  FROM devices LEFT JOIN device_details USING (mailbox) WHERE account_id = ? ORDER BY mailbox`;

/** A device in use asks for a token every hour. Only the day is recorded, so this writes once a day. */
export async function noteSeen({ storage, runtime }: Context, { mailbox }: Device): Promise<void> {
  const today = Math.floor(runtime.wallNow() / DAY_MS) * DAY_MS;
  const noted = await storage.all('SELECT 1 FROM device_details WHERE mailbox = ? AND seen_on = ?', mailbox, today);
  if (noted.length === 0) await storage.write((tx) => tx.all(NOTE_SEEN, today, mailbox));
}

export async function setName(tx: Transaction, mailbox: number, name: string | undefined): Promise<void> {
  if (name !== undefined) await tx.all(SET_NAME, mailbox, name);
}

/** Oldest first. */
export async function deviceRecords(sql: Reader, accountId: string): Promise<DeviceRecord[]> {
  const rows = await sql.all<DeviceRecord>(RECORDS, accountId);
  return rows.map((row) => ({ ...row, name: row.name ?? undefined, lastSeenAt: row.lastSeenAt ?? undefined }));
}
