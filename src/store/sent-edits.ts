import type { Sql } from './sql.js';

/** The edits that this device has sent, whose text rests in the outbox or in retry copies. Rows go with their payload's. */
export class SentEditTable {
  constructor(private readonly sql: Sql) {}

  add(serial: number, messageId: string, version: string): void {
    this.sql.run('INSERT INTO sent_edits VALUES (?, ?, ?)', serial, messageId, version);
  }

  has(serial: number): boolean {
    return !!this.sql.get('SELECT 1 FROM sent_edits WHERE serial = ?', serial);
  }

  /** Marks a message's edits before `version` as outdated, and says whether there were any. */
  outdate(messageId: string, version: string): boolean {
    const query = 'UPDATE sent_edits SET message_id = NULL WHERE message_id = ? AND version < ?';
    return this.sql.run(query, messageId, version).changes > 0;
  }

  outdated(): number[] {
    return this.sql
      .all<{ serial: number }>('SELECT serial FROM sent_edits WHERE message_id IS NULL')
      .map(({ serial }) => serial);
  }
}
