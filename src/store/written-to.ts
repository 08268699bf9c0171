import type { Sql } from './sql.js';

/**
 * The accounts that were sent a direct message, each with the identity that it had then, since a name can change hands.
 * `told` stands for the presence secret that each was last given.
 */
export class WrittenToTable {
  constructor(private readonly sql: Sql) {}

  /** Gives whether the account or its identity is new. */
  add(accountId: string, identityKey: string): boolean {
    if (this.identityOf(accountId) === identityKey) return false;
    this.sql.run('REPLACE INTO written_to VALUES (?, ?, NULL)', accountId, identityKey);
    return true;
  }

  identityOf(accountId: string): string | undefined {
    return this.sql.get<{ key: string }>('SELECT identity_key AS key FROM written_to WHERE account_id = ?', accountId)
      ?.key;
  }

  setTold(accountId: string, told: string | null): void {
    this.sql.run('UPDATE written_to SET told = ? WHERE account_id = ?', told, accountId);
  }

  notTold(told: string): string[] {
    const query = 'SELECT account_id AS accountId FROM written_to WHERE told IS NOT ?';
    return this.sql.all<{ accountId: string }>(query, told).map(({ accountId }) => accountId);
  }
}
