import type { Sql } from './sql.js';

/** A condition on a row of `entries`. Its parameter is the time. */
export const NOT_EXPIRED =
  'NOT EXISTS (SELECT 1 FROM expiries WHERE expiries.message_id = entries.message_id AND at <= ?)';

/** When disappearing messages go, by this device's wall clock. */
export class ExpiryTable {
  constructor(private readonly sql: Sql) {}

  /** A timer that is running already is never put off. */
  set(messageId: string, at: number): void {
    this.sql.run(
      'INSERT INTO expiries VALUES (?, ?) ON CONFLICT DO UPDATE SET at = min(at, excluded.at)',
      messageId,
      at,
    );
  }

  has(messageId: string): boolean {
    return !!this.sql.get('SELECT 1 FROM expiries WHERE message_id = ?', messageId);
  }

  /** Infinity if no timer runs. */
  next(): number {
    return this.sql.get<{ at: number | null }>('SELECT min(at) AS at FROM expiries')?.at ?? Infinity;
  }

  takeDue(now: number, limit: number): string[] {
    const query = `DELETE FROM expiries WHERE message_id IN (SELECT message_id FROM expiries WHERE at <= ? LIMIT ?)
      RETURNING message_id AS id`;
    return this.sql.all<{ id: string }>(query, now, limit).map(({ id }) => id);
  }
}
