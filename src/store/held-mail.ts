import type { Bytes } from '../core/bytes.js';
import type { MailboxMessage } from '../wire/mailbox.js';
import { fromJson, type Sql } from './sql.js';

/** Envelopes, still encrypted, from contacts whose new identity is not trusted yet. */
export class ParkedTable {
  constructor(private readonly sql: Sql) {}

  add(accountId: string, envelope: string, message: MailboxMessage): void {
    this.sql.run('INSERT OR IGNORE INTO parked VALUES (NULL, ?, ?, ?)', accountId, envelope, JSON.stringify(message));
  }

  count(accountId: string): number {
    return (
      this.sql.get<{ count: number }>('SELECT count(*) AS count FROM parked WHERE account_id = ?', accountId)?.count ??
      0
    );
  }

  total(): number {
    return this.sql.get<{ count: number }>('SELECT count(*) AS count FROM parked')?.count ?? 0;
  }

  /** The account's mail, oldest first. */
  of(accountId: string): { seq: number; message: MailboxMessage }[] {
    const query = 'SELECT seq, message FROM parked WHERE account_id = ? ORDER BY seq';
    const rows = this.sql.all<{ seq: number; message: string }>(query, accountId);
    return rows.map(({ seq, message }) => ({ seq, message: fromJson<MailboxMessage>(message) }));
  }

  delete(seqs: readonly number[]): void {
    this.sql.run('DELETE FROM parked WHERE seq IN (SELECT value FROM json_each(?))', JSON.stringify(seqs));
  }

  /** The accounts that have parked mail although no changed key of theirs waits any more. */
  unblockedAccounts(): string[] {
    const query = `SELECT DISTINCT account_id AS id FROM parked
      WHERE account_id NOT IN (SELECT account_id FROM contacts WHERE changed)`;
    return this.sql.all<{ id: string }>(query).map(({ id }) => id);
  }
}

export interface UnknownContent {
  readonly seq: number;
  /** JSON: how it arrived. */
  readonly arrival: string;
  readonly plaintext: Bytes;
}

/** Decrypted content that waits for an upgrade. `reader` names the versions and kinds of the release that last tried it. */
export class UnknownContentTable {
  constructor(private readonly sql: Sql) {}

  add(accountId: string, reader: string, arrival: string, plaintext: Bytes): void {
    this.sql.run('INSERT INTO unknown_content VALUES (NULL, ?, ?, ?, ?)', accountId, reader, arrival, plaintext);
  }

  counts(accountId: string): { own: number; all: number } {
    const query = 'SELECT count(*) FILTER (WHERE account_id = ?) AS own, count(*) AS "all" FROM unknown_content';
    return this.sql.get<{ own: number; all: number }>(query, accountId) ?? { own: 0, all: 0 };
  }

  /** The oldest content past `seq` that this reader has not tried. */
  next(reader: string, seq: number): UnknownContent | undefined {
    const query = 'SELECT seq, arrival, plaintext FROM unknown_content WHERE seq > ? AND reader <> ? ORDER BY seq';
    return this.sql.get(query, seq, reader);
  }

  markTried(seq: number, reader: string): void {
    this.sql.run('UPDATE unknown_content SET reader = ? WHERE seq = ?', reader, seq);
  }

  delete(seq: number): void {
    this.sql.run('DELETE FROM unknown_content WHERE seq = ?', seq);
  }
}

/** Messages of the app that we could not decrypt and have asked for again. Each is resent, or reported lost. */
export class RequestedTable {
  constructor(private readonly sql: Sql) {}

  add(envelope: string, relayId: string, now: number): void {
    this.sql.run('REPLACE INTO requested VALUES (?, ?, ?)', envelope, relayId, now);
  }

  /** Closes a request. Gives the Relay's id for the envelope, if the request was open. */
  take(envelope: string): string | undefined {
    return this.sql.all<{ id: string }>(
      'DELETE FROM requested WHERE envelope = ? RETURNING relay_id AS id',
      envelope,
    )[0]?.id;
  }

  takeOlderThan(before: number): string[] {
    return this.sql
      .all<{ id: string }>('DELETE FROM requested WHERE at < ? RETURNING relay_id AS id', before)
      .map(({ id }) => id);
  }
}
