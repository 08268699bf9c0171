import { PROGRESS, type Send } from './sends.js';
import type { Sql } from './sql.js';

/** How far a group message has come for each member whose post the Relay accepted. Rows go with their send. */
export class DeliveryTable {
  constructor(private readonly sql: Sql) {}

  /** Moves forward, never back. */
  advance(serial: number, account: string, state: Send['state']): void {
    const query = `INSERT INTO deliveries SELECT serial, ?, ? FROM sends WHERE serial = ?
      ON CONFLICT DO UPDATE SET progress = max(progress, excluded.progress)`;
    this.sql.run(query, account, PROGRESS.indexOf(state), serial);
  }

  /** The state that all have reached, leaving out `ownAccount` and those whose copy was lost. */
  least(serial: number, ownAccount: string): Send['state'] | undefined {
    const query = 'SELECT min(progress) AS least FROM deliveries WHERE serial = ? AND account <> ? AND progress <> ?';
    return PROGRESS[
      this.sql.get<{ least: number | null }>(query, serial, ownAccount, PROGRESS.indexOf('failed'))?.least ?? -1
    ];
  }

  of(serial: number): { account: string; state: Send['state'] }[] {
    return this.sql
      .all<{ account: string; progress: number }>('SELECT account, progress FROM deliveries WHERE serial = ?', serial)
      .map(({ account, progress }) => ({ account, state: PROGRESS[progress] ?? 'sent' }));
  }
}
