import type { Bytes } from '../core/bytes.js';
import type { PendingRow } from './inbox.js';
import type { Sql } from './sql.js';

export interface EarlyUpdate {
  readonly messageId: string;
  readonly accountId: string;
  /** What it changes. Of one account's updates with one subject, only that with the latest version is kept. */
  readonly subject: string;
  readonly version: string;
  /** What it counts for against the caps. */
  readonly size: number;
  /** Of an edit to a disappearing message, by this device's wall clock. */
  readonly expiresAt?: number;
  /** JSON: how it arrived. */
  readonly arrival: string;
  readonly payload: Bytes;
}

/** Updates that have come before their message. */
export class EarlyUpdateTable {
  constructor(private readonly sql: Sql) {}

  add({ messageId, accountId, subject, version, size, expiresAt, arrival, payload }: EarlyUpdate, now: number): void {
    const query = 'DELETE FROM early_updates WHERE message_id = ? AND account_id = ? AND subject = ? AND version < ?';
    this.sql.run(query, messageId, accountId, subject, version);
    const values = [messageId, accountId, subject, version, size, now, expiresAt ?? null, arrival, payload];
    this.sql.run('INSERT OR IGNORE INTO early_updates VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)', ...values);
  }

  /** In the order in which they came. */
  of(messageId: string): PendingRow[] {
    return this.sql.all('SELECT seq, arrival, payload FROM early_updates WHERE message_id = ? ORDER BY seq', messageId);
  }

  delete(seq: number): void {
    this.sql.run('DELETE FROM early_updates WHERE seq = ?', seq);
  }

  /** What each account has here, the largest first. */
  sizes(): { accountId: string; size: number }[] {
    return this.sql.all(
      'SELECT account_id AS accountId, sum(size) AS size FROM early_updates GROUP BY 1 ORDER BY 2 DESC',
    );
  }

  /** Deletes an account's oldest updates, until `size` is freed. */
  free(accountId: string, size: number): void {
    const query = `DELETE FROM early_updates WHERE seq = (SELECT min(seq) FROM early_updates WHERE account_id = ?) RETURNING size`;
    while (size > 0) size -= this.sql.all<{ size: number }>(query, accountId)[0]?.size ?? size;
  }

  /** Infinity if none expires. */
  nextExpiry(): number {
    const query = 'SELECT min(expires_at) AS at FROM early_updates WHERE expires_at IS NOT NULL';
    return this.sql.get<{ at: number | null }>(query)?.at ?? Infinity;
  }

  deleteExpired(now: number): void {
    this.sql.run('DELETE FROM early_updates WHERE expires_at <= ?', now);
  }

  purge(before: number): void {
    this.sql.run('DELETE FROM early_updates WHERE at < ?', before);
  }
}
