import type { Bytes } from '../crypto/bytes.js';
import type { Sql } from './sql.js';

/** Decrypted content whose work is not done. */
export interface PendingRow {
  readonly seq: number;
  /** JSON: how it arrived. */
  readonly arrival: string;
  readonly payload: Bytes;
}

export interface Attempts {
  readonly attempts: number;
  /** After a failure: whether the Relay's next offer brings the next attempt, or a timer over the store does. */
  readonly retriedBy: 'relay' | 'store' | null;
}

/**
 * Every envelope that was taken in has a marker in `received`. While its work is not done, it also has a row in
 * `pending` under the same number. So a marker with no such row means done.
 */
export class InboxTable {
  constructor(private readonly sql: Sql) {}

  marker(envelope: string): { seq: number; messageId: string | null } | undefined {
    return this.sql.get('SELECT seq, message_id AS messageId FROM received WHERE envelope = ?', envelope);
  }

  /** The marker of the first envelope that brought this message. */
  firstSeqOf(messageId: string): number | undefined {
    return this.sql.get<{ seq: number }>('SELECT seq FROM received WHERE message_id = ? ORDER BY seq', messageId)?.seq;
  }

  messageIdAt(seq: number): string | undefined {
    return (
      this.sql.get<{ id: string | null }>('SELECT message_id AS id FROM received WHERE seq = ?', seq)?.id ?? undefined
    );
  }

  mark(envelope: string, messageId: string | null, now: number): number {
    return this.sql.run('INSERT INTO received VALUES (NULL, ?, ?, ?)', envelope, messageId, now).lastInsertRowid;
  }

  addPending({ seq, arrival, payload }: PendingRow, isMessage: boolean, now: number): void {
    this.sql.run('INSERT INTO pending VALUES (?, ?, 0, NULL, ?, ?, ?)', seq, Number(isMessage), now, arrival, payload);
  }

  pending(seq: number): PendingRow | undefined {
    return this.sql.get('SELECT seq, arrival, payload FROM pending WHERE seq = ?', seq);
  }

  pendingAfter(seq: number, withMessages: boolean, limit: number): PendingRow[] {
    const query =
      'SELECT seq, arrival, payload FROM pending WHERE seq > ? AND (? OR NOT is_message) ORDER BY seq LIMIT ?';
    return this.sql.all(query, seq, Number(withMessages), limit);
  }

  /** Undefined once the work is done. */
  attempts(seq: number): Attempts | undefined {
    return this.sql.get('SELECT attempts, retried_by AS retriedBy FROM pending WHERE seq = ?', seq);
  }

  recordFailure(seq: number, retriedBy: Attempts['retriedBy']): void {
    this.sql.run('UPDATE pending SET attempts = attempts + 1, retried_by = ? WHERE seq = ?', retriedBy, seq);
  }

  finish(seq: number): void {
    this.sql.run('DELETE FROM pending WHERE seq = ?', seq);
  }

  oldestMessageAt(): number | undefined {
    return this.sql.get<{ at: number }>('SELECT at FROM pending WHERE is_message ORDER BY seq')?.at;
  }

  /** Gives how many markers it deleted. The newest stays, so that the numbers never start again. */
  purge(before: number, limit: number): number {
    const query = `DELETE FROM received WHERE seq IN (
      SELECT seq FROM received WHERE at < ? AND seq NOT IN (SELECT seq FROM pending)
        AND seq < (SELECT max(seq) FROM received) LIMIT ?)`;
    return this.sql.run(query, before, limit).changes;
  }
}
