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
const DEVICE = `SELECT ${devices.selection}, (SELECT state FROM accounts WHERE id = account_id) AS state
  FROM devices WHERE account_id = ? AND device_id = ?`;
const OWNED_BY_A_DEVICE = [
  'messages',
  'receipts',
  'one_time_keys',
  'signed_keys',
  'links',
  'presence',
  'device_details',
  'devices',
];

export const deviceRevoked = (): SealstreamError =>
  new SealstreamError('DEVICE_REVOKED', 'This device was removed from its account');

/** It is retryable, so that a client keeps what it has to send. */
const accountSuspended = (): SealstreamError =>
  new SealstreamError('ACCOUNT_SUSPENDED', "The Relay's operator has suspended this account", { retryable: true });

export function refuseSuspended(account: Pick<Account, 'state'> | undefined): void {
  if (account?.state === 'suspended') throw accountSuspended();
}

async function listings(sql: Reader, statement: string, ids: readonly string[]): Promise<Map<string, Listing>> {
  const rows = await sql.all<Account>(statement, [...new Set(ids)]);
  const found = new Map(rows.map((account) => [account.id, { ...account, devices: [] as Device[] }]));
  for (const device of await sql.all<Device>(DEVICES, [...found.keys()])) {
    found.get(device.accountId)?.devices.push(device);
  }
  return found;
}

/** The row of a deleted account stays, and only registration and the operator see it. */
function withoutDeleted(found: Map<string, Listing>): Map<string, Listing> {
  for (const [id, { devices }] of found) if (devices.length === 0) found.delete(id);
  return found;
}

export const readAccounts = async (sql: Reader, ids: readonly string[]): Promise<Map<string, Listing>> =>
  withoutDeleted(await listings(sql, ACCOUNTS, ids));

/**
 * An account's row is the lock on all that it owns, mailbox positions included, so positions commit in order.
 * A transaction takes all its locks in one sorted step, and so cannot deadlock.
 */
export const lockAccounts = async (tx: Transaction, ids: readonly string[]): Promise<Map<string, Listing>> =>
  withoutDeleted(await listings(tx, ACCOUNTS_LOCKED, ids));

/** Locks whatever account has or had a name, even a deleted one. */
export const lockName = async (tx: Transaction, id: string): Promise<Listing | undefined> =>
  (await listings(tx, ACCOUNTS_LOCKED, [id])).get(id);

/** Locks the caller's account, and makes sure that the caller was not removed or suspended since it showed its token. */
export async function lockOwnAccount(tx: Transaction, caller: Device): Promise<Listing> {
  const account = (await lockAccounts(tx, [caller.accountId])).get(caller.accountId);
  if (!account?.devices.some(({ mailbox }) => mailbox === caller.mailbox)) throw deviceRevoked();
  refuseSuspended(account);
  return account;
}

export async function findDevice(
  sql: Reader,
  accountId: string,
  deviceId: number,
): Promise<(Device & Pick<Account, 'state'>) | undefined> {
  return (await sql.all<Device & Pick<Account, 'state'>>(DEVICE, accountId, deviceId))[0];
}

export async function refuseRevoked(sql: Reader, of: { accountId: string; deviceKey: string }): Promise<void> {
  const statement = 'SELECT 1 FROM revoked_devices WHERE account_id = ? AND device_key = ?';
  if ((await sql.all(statement, of.accountId, of.deviceKey)).length > 0) throw deviceRevoked();
}

/** A device that is neither current nor revoked registered after the backup from which the database was restored. */
export async function refuseUnknown(sql: Reader, of: { accountId: string; deviceKey: string }): Promise<never> {
  await refuseRevoked(sql, of);
  throw new SealstreamError(
    'UNAUTHORIZED',
    'This Relay does not know the device: its store was registered with another Relay or database',
  );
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
  tx.publish({ type: 'presenceChanged', accountIds: [...new Set(revoked.map(({ accountId }) => accountId))] });
}

/** Leaves a tombstone: the count of its device ids, the keys of its devices, and the JWT subject that held the name. */
export async function deleteAccount(tx: Transaction, { id, devices }: Listing): Promise<void> {
  await revoke(tx, devices);
  await tx.all(
    `UPDATE accounts SET state = 'deleted', identity_key = '', access_key_hash = '', sealed_from_anyone = 0,
      presence_hash = NULL, presence_version = NULL WHERE id = ?`,
    id,
  );
}
