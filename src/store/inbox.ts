import type { Bytes } from '../core/bytes.js';
import type { Counts } from './counts.js';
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

/** A message's id, under the start of its sender's id. Those tend to rise, which keeps the index's writes together. */
export interface MessageKey {
  readonly near: string;
  readonly messageId: string;
}

/** What a message's marker tells of it. */
export interface ReceivedMessage {
  readonly seq: number;
  readonly accountId: string;
  /** Format 1 did not record it. */
  readonly conversation?: string;
  readonly isUnderOldKey: boolean;
}

export function messageKey(clientMessageId: string, messageId: string): MessageKey {
  return { near: clientMessageId.slice(0, 13).replace(/\W/g, ''), messageId };
}

/**
 * Every envelope that was taken in has a marker in `received`. While its work is not done, it also has a row in
 * `pending` under the same number. So a marker with no such row means done.
 */
export class InboxTable {
  constructor(
    private readonly sql: Sql,
    private readonly counts: Counts,
  ) {}

  marker(envelope: string): { seq: number; message?: MessageKey } | undefined {
    const query = 'SELECT seq, near, message_id AS messageId FROM received WHERE envelope = ?';
    const row = this.sql.get<{ seq: number; near: string; messageId: string | null }>(query, envelope);
    return (
      row && {
        seq: row.seq,
        message: row.messageId === null ? undefined : { near: row.near, messageId: row.messageId },
      }
    );
  }

  /** The marker of the first envelope that brought this message. */
  firstSeqOf({ near, messageId }: MessageKey): number | undefined {
    return this.sql.get<{ seq: number }>(
      'SELECT seq FROM received WHERE near = ? AND message_id = ? ORDER BY seq',
      near,
      messageId,
    )?.seq;
  }

  messageIdAt(seq: number): string | undefined {
    return (
      this.sql.get<{ id: string | null }>('SELECT message_id AS id FROM received WHERE seq = ?', seq)?.id ?? undefined
    );
  }

  /** A message has a `conversation`, which is empty for the direct one with its sender. */
  mark(envelope: string, now: number, message?: MessageKey, conversation?: string): number {
    const query = 'INSERT INTO received VALUES (NULL, ?, ?, ?, ?, ?, NULL)';
    return this.sql.run(query, envelope, message?.near ?? null, message?.messageId ?? null, now, conversation ?? null)
      .lastInsertRowid;
  }

  /** An index by id would slow every drain, so markers are indexed only now, which makes this a write. */
  findMessage(messageId: string): ReceivedMessage | undefined {
    this.sql.run(`INSERT INTO received_ids SELECT seq, message_id FROM received
      WHERE seq > (SELECT coalesce(max(seq), 0) FROM received_ids) AND +message_id IS NOT NULL`);
    const query = `SELECT seq, envelope, conversation, under_old_key AS isUnderOldKey FROM received
      WHERE seq = (SELECT min(seq) FROM received_ids WHERE message_id = ?)`;
    const row = this.sql.get<{ seq: number; envelope: string; conversation: string | null; isUnderOldKey: 1 | null }>(
      query,
      messageId,
    );
    if (!row) return undefined;
    const [accountId = ''] = row.envelope.split('.');
    const conversation = row.conversation === '' ? accountId : (row.conversation ?? undefined);
    return { seq: row.seq, accountId, conversation, isUnderOldKey: !!row.isUnderOldKey };
  }

  /** The account has a new identity key. */
  noteNewKey(accountId: string): void {
    this.sql.run(
      'UPDATE received SET under_old_key = 1 WHERE envelope > ? AND envelope < ?',
      `${accountId}.`,
      `${accountId}/`,
    );
  }

  addPending({ seq, arrival, payload }: PendingRow, isMessage: boolean, now: number): void {
    this.sql.run('INSERT INTO pending VALUES (?, ?, 0, NULL, ?, ?, ?)', seq, Number(isMessage), now, arrival, payload);
    this.counts.add('pending_messages', Number(isMessage));
  }

  pending(seq: number): PendingRow | undefined {
    return this.sql.get('SELECT seq, arrival, payload FROM pending WHERE seq = ?', seq);
  }

  pendingMessage(messageId: string): PendingRow | undefined {
    return this.sql.get(
      'SELECT seq, arrival, payload FROM pending CROSS JOIN received USING (seq) WHERE message_id = ?',
      messageId,
    );
  }

  /** The oldest row in a range of numbers that leaves out its start. `retries` leaves out what the Relay offers again. */
  nextPending(after: number, upTo: number, only: { withMessages: boolean; retries: boolean }): PendingRow | undefined {
    const query = `SELECT seq, arrival, payload FROM pending
      WHERE seq > ? AND seq <= ? AND (? OR NOT is_message) AND (? OR retried_by IS NOT 'relay') ORDER BY seq`;
    return this.sql.get(query, after, upTo, Number(only.withMessages), Number(!only.retries));
  }

  awaitsRelay(): boolean {
    return !!this.sql.get("SELECT 1 FROM pending WHERE retried_by = 'relay'");
  }

  lastSeq(): number {
    return this.sql.get<{ seq: number | null }>('SELECT max(seq) AS seq FROM pending')?.seq ?? 0;
  }

  /** Undefined once the work is done. */
  attempts(seq: number): Attempts | undefined {
    return this.sql.get('SELECT attempts, retried_by AS retriedBy FROM pending WHERE seq = ?', seq);
  }

  recordFailure(seq: number, retriedBy: Attempts['retriedBy']): void {
    this.sql.run('UPDATE pending SET attempts = attempts + 1, retried_by = ? WHERE seq = ?', retriedBy, seq);
  }

  finish(seqs: readonly number[]): void {
    const [query, list] = ['DELETE FROM pending WHERE seq IN (SELECT value FROM json_each(?))', JSON.stringify(seqs)];
    const messages = this.sql.run(`${query} AND is_message`, list).changes;
    if (messages < seqs.length) this.sql.run(query, list);
    this.counts.add('pending_messages', -messages);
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
