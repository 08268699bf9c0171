// Presence in the database. A device that shares it has `online_until`, in the Relay's running time.

import { createHash } from 'node:crypto';
import { MINUTE_MS } from '../../core/durations.js';
import type { Presence, PresenceSecret } from '../../wire/presence.js';
import type { Context } from '../context.js';
import type { Transaction } from '../storage/port.js';

const HASH_BYTES = 16;
const ONLINE: Presence = { state: 'online' };

const STATES = `SELECT id, presence_hash AS "secretHash", MAX(online_until) AS "onlineUntil", MAX(seen_at) AS "seenAt"
  FROM accounts JOIN devices ON account_id = id JOIN presence USING (mailbox)
  WHERE id = ANY(?) AND online_until IS NOT NULL GROUP BY id, presence_hash`;

/** The presence of an account that shares it. */
export interface SharedPresence {
  /** Only a watch with this secret is told. */
  readonly secretHash: string;
  readonly presence: Presence;
  /** How long it stays online unless a device renews that. */
  readonly onlineForMs: number;
}

export const hashOfSecret = (secret: string): string =>
  createHash('sha256').update(secret).digest().toString('base64url', 0, HASH_BYTES);

/** The finest time that is stored. */
export const thisMinute = ({ runtime }: Context): number => Math.floor(runtime.wallNow() / MINUTE_MS) * MINUTE_MS;

/** A device that has not heard of the last block yet cannot bring the old secret back. The account is locked. */
export async function replaceSecret(tx: Transaction, id: string, { secret, version }: PresenceSecret): Promise<void> {
  const statement = `UPDATE accounts SET presence_hash = ?, presence_version = ?
    WHERE id = ? AND (presence_version IS NULL OR presence_version <= ?)`;
  await tx.all(statement, hashOfSecret(secret), version, id, version);
}

export async function stopSharing(tx: Transaction, mailbox: number): Promise<void> {
  await tx.all('UPDATE presence SET online_until = NULL, seen_at = NULL WHERE mailbox = ?', mailbox);
}

/** It leaves out accounts that do not share their presence, and those that do not exist. */
export async function readPresence(
  { storage, clock }: Context,
  accountIds: readonly string[],
): Promise<Map<string, SharedPresence>> {
  type Row = { id: string; secretHash: string; onlineUntil: number; seenAt: number };
  const rows = await storage.all<Row>(STATES, accountIds);
  const now = clock.runningTime();
  return new Map(
    rows.map(({ id, secretHash, onlineUntil, seenAt }) => {
      const presence: Presence = onlineUntil > now ? ONLINE : { state: 'offline', lastSeenAt: seenAt };
      return [id, { secretHash, presence, onlineForMs: onlineUntil - now }];
    }),
  );
}
