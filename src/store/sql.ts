import type { Database, Statement } from '@signalapp/sqlcipher';
import { SealstreamError } from '../core/errors.js';
import type { Bytes } from '../crypto/bytes.js';

export type SqlValue = string | number | Bytes | null;

/** One owner's connection to a store. Every failure is `STORE_FAILED`, so none passes for a bad message. */
export interface Sql {
  run(query: string, ...params: SqlValue[]): { changes: number; lastInsertRowid: number };
  get<Row>(query: string, ...params: SqlValue[]): Row | undefined;
  all<Row>(query: string, ...params: SqlValue[]): Row[];
  /** Rolls back what is not committed, and lets the next owner in. */
  close(): void;
}

export function storeFailed(cause: unknown): SealstreamError {
  // SQLite's messages name tables and conditions, never values.
  const reason = cause instanceof Error ? `: ${cause.message}` : '';
  return new SealstreamError('STORE_FAILED', `The store could not be read or written${reason}`, {
    cause,
    retryable: true,
  });
}

export function connect(database: Database, release: () => void): Sql {
  const statements = new Map<string, Statement>();
  let open = true;

  function execute<T>(query: string, use: (statement: Statement) => T): T {
    if (!open) throw new SealstreamError('CLIENT_CLOSED', 'The client is closed');
    try {
      let statement = statements.get(query);
      if (!statement) {
        // SQLite plans a statement anew each time that a bare parameter is its limit.
        statement = database.prepare(query.replaceAll('LIMIT ?', 'LIMIT ? + 0'), { persistent: true });
        statements.set(query, statement);
      }
      return use(statement);
    } catch (error) {
      throw storeFailed(error);
    }
  }

  const sql: Sql = {
    run: (query, ...params) => execute(query, (statement) => statement.run(params)),
    get: <Row>(query: string, ...params: SqlValue[]) =>
      execute(query, (statement) => statement.get(params) as Row | undefined),
    all: <Row>(query: string, ...params: SqlValue[]) => execute(query, (statement) => statement.all(params) as Row[]),
    close(): void {
      if (!open) return;
      rollBack(sql);
      open = false;
      statements.forEach((statement) => statement.close());
      release();
    },
  };
  return sql;
}

export function rollBack(sql: Sql): void {
  try {
    sql.run('ROLLBACK');
  } catch {
    // No transaction was open, or SQLite has rolled it back already, as it does on a full disk.
  }
}

/** Reads a JSON column. The parser's own error would quote the row, so it is replaced. */
export function fromJson<T>(json: string): T {
  try {
    return JSON.parse(json) as T;
  } catch {
    throw storeFailed(new Error('a row is damaged'));
  }
}
