import { SealstreamError } from '../core/errors.js';
import { dropUnusedBodies } from './mail/bodies.js';
import type { Reader, Transaction } from './storage/port.js';
import { type Account, accounts, type Device, devices } from './storage/tables.js';

export interface Listing extends Account {
  /** Oldest first. */
  readonly devices: readonly Device[];
}

const ACCOUNTS = `SELECT ${accounts.selection} FROM accounts WHERE id = ANY(?) ORDER BY id`;
const ACCOUNTS_LOCKED = `${ACCOUNTS} FOR UPDATE`;
const DEVICES = `SELECT ${devices.selection} FROM devices WHERE account_id = ANY(?) ORDER BY mailbox`;
const DEVICE = `SELECT ${devices.selection} FROM devices WHERE account_id = ? AND device_id = ?`;
const OWNED_BY_A_DEVICE = ['messages', 'receipts', 'one_time_keys', 'signed_keys', 'links', 'presence', 'devices'];

export const deviceRevoked = (): SealstreamError =>
  new SealstreamError('DEVICE_REVOKED', 'This device was removed from its account');

async function listings(sql: Reader, statement: string, ids: readonly string[]): Promise<Map<string, Listing>> {
  const rows = await sql.all<Account>(statement, [...new Set(ids)]);
  const found = new Map(rows.map((account) => [account.id, { ...account, devices: [] as Device[] }]));
  for (const device of await sql.all<Device>(DEVICES, [...found.keys()])) {
    found.get(device.accountId)?.devices.push(device);
  }
  return found;
}

export const readAccounts = (sql: Reader, ids: readonly string[]): Promise<Map<string, Listing>> =>
  listings(sql, ACCOUNTS, ids);

/**
 * An account's row is the lock on all that it owns, mailbox positions included, so positions commit in order.
 * A transaction takes all its locks in one sorted step, and so cannot deadlock.
 */
export const lockAccounts = (tx: Transaction, ids: readonly string[]): Promise<Map<string, Listing>> =>
  listings(tx, ACCOUNTS_LOCKED, ids);

/** Locks the caller's account, and makes sure that the caller was not removed since it showed its token. */
export async function lockOwnAccount(tx: Transaction, caller: Device): Promise<Listing> {
  const account = (await lockAccounts(tx, [caller.accountId])).get(caller.accountId);
  if (!account?.devices.some(({ mailbox }) => mailbox === caller.mailbox)) throw deviceRevoked();
  return account;
}

export async function findDevice(sql: Reader, accountId: string, deviceId: number): Promise<Device | undefined> {
  return (await sql.all<Device>(DEVICE, accountId, deviceId))[0];
}

export async function refuseRevoked(sql: Reader, of: { accountId: string; deviceKey: string }): Promise<void> {
  const statement = 'SELECT 1 FROM revoked_devices WHERE account_id = ? AND device_key = ?';
  if ((await sql.all(statement, of.accountId, of.deviceKey)).length > 0) throw deviceRevoked();
}

/** A device that is neither current nor revoked registered after the backup from which the database was restored. */
export async function refuseUnknown(sql: Reader, of: { accountId: string; deviceKey: string }): Promise<never> {
  await refuseRevoked(sql, of);
  throw new SealstreamError('UNAUTHORIZED', 'This Relay does not know the device');
}

/** Deletes devices with all that they own. Only their keys are remembered, so that they cannot come back. */
export async function revoke(tx: Transaction, revoked: readonly Device[]): Promise<void> {
  const mailboxes = revoked.map(({ mailbox }) => mailbox);
  const held = await tx.all<{ bodyId: string }>(
    'SELECT DISTINCT body_id AS "bodyId" FROM messages WHERE mailbox = ANY(?) AND body_id IS NOT NULL',
    mailboxes,
  );
  await tx.all(
    'INSERT INTO revoked_devices SELECT account_id, device_key FROM devices WHERE mailbox = ANY(?)',
    mailboxes,
  );
  for (const table of OWNED_BY_A_DEVICE) await tx.all(`DELETE FROM ${table} WHERE mailbox = ANY(?)`, mailboxes);
  await dropUnusedBodies(tx, held);
  tx.publish({ type: 'revoked', mailboxes });
}
