import { escapedText, type Sql, unescapedText } from './sql.js';

/** The receipt that one message is owed. `account` and `deviceId` name its sender. */
export interface OwedReceipt {
  readonly id: number;
  readonly account: string;
  readonly deviceId: number;
  readonly state: 'delivered' | 'read' | 'viewed' | 'synced';
  readonly clientMessageId: string;
}

/** Receipts that the Relay has not accepted yet. */
export class OwedReceiptTable {
  constructor(private readonly sql: Sql) {}

  add({ id, account, deviceId, state, clientMessageId }: OwedReceipt, now: number): void {
    const query = 'REPLACE INTO owed_receipts VALUES (?, ?, ?, ?, ?, ?)';
    this.sql.run(query, id, account, deviceId, state, escapedText(clientMessageId), now);
  }

  lastId(): number {
    return this.sql.get<{ id: number | null }>('SELECT max(id) AS id FROM owed_receipts')?.id ?? 0;
  }

  /** Oldest first. A damaged row is left out, and goes with the next purge. */
  after(id: number, limit: number): OwedReceipt[] {
    const query = `SELECT id, account, device_id AS deviceId, state, client_message_id AS clientMessageId
      FROM owed_receipts WHERE id > ? ORDER BY id LIMIT ?`;
    return this.sql.all<OwedReceipt>(query, id, limit).flatMap((row) => {
      const clientMessageId = unescapedText(row.clientMessageId);
      return clientMessageId ? { ...row, clientMessageId } : [];
    });
  }

  delete(ids: readonly number[]): void {
    this.sql.run('DELETE FROM owed_receipts WHERE id IN (SELECT value FROM json_each(?))', JSON.stringify(ids));
  }

  purge(before: number): void {
    this.sql.run('DELETE FROM owed_receipts WHERE at < ?', before);
  }
}
