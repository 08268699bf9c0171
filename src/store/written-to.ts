import type { Sql } from './sql.js';

/** The accounts that were sent a direct message. `told` stands for the presence secret that each was last given. */
export class WrittenToTable {
  constructor(private readonly sql: Sql) {}

  /** Gives whether it is new. */
  add(accountId: string): boolean {
    return this.sql.run('INSERT OR IGNORE INTO written_to VALUES (?, NULL)', accountId).changes > 0;
  }

  has(accountId: string): boolean {
    return !!this.sql.get('SELECT 1 FROM written_to WHERE account_id = ?', accountId);
  }

  setTold(accountId: string, told: string): void {
    this.sql.run('UPDATE written_to SET told = ? WHERE account_id = ?', told, accountId);
  }

  notTold(told: string): string[] {
    const query = 'SELECT account_id AS accountId FROM written_to WHERE told IS NOT ?';
    return this.sql.all<{ accountId: string }>(query, told).map(({ accountId }) => accountId);
  }

  delete(accountId: string): void {
    this.sql.run('DELETE FROM written_to WHERE account_id = ?', accountId);
  }
}
