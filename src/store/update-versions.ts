import type { Sql } from './sql.js';

/** The version of the last update to each message that the history does not have, so that no older one follows it. */
export class UpdateVersionTable {
  constructor(private readonly sql: Sql) {}

  /** `subject` is the account whose reaction it is, or empty for the body. */
  get(messageId: string, subject = ''): string | undefined {
    const query = 'SELECT version FROM update_versions WHERE message_id = ? AND subject = ?';
    return this.sql.get<{ version: string }>(query, messageId, subject)?.version;
  }

  set(messageId: string, subject: string, version: string, now: number): void {
    this.sql.run('REPLACE INTO update_versions VALUES (?, ?, ?, ?)', messageId, subject, version, now);
  }

  purge(before: number): void {
    this.sql.run('DELETE FROM update_versions WHERE at < ?', before);
  }
}
