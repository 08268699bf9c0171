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

  /** Removes and gives the account's mail, oldest first. */
  take(accountId: string): MailboxMessage[] {
    const rows = this.sql.all<{ message: string }>(
      'SELECT message FROM parked WHERE account_id = ? ORDER BY seq',
      accountId,
    );
    this.sql.run('DELETE FROM parked WHERE account_id = ?', accountId);
    return rows.map(({ message }) => fromJson<MailboxMessage>(message));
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
