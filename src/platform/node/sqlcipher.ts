import type { Database, Statement } from '@signalapp/sqlcipher';
import { SealstreamError } from '../../core/errors.js';
import { rollBack, type Sql, type SqlValue, storeFailed } from '../../store/sql.js';

/** The SQL port on SQLCipher. `release` runs when it is closed. It knows of no file, so it tidies nothing. */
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
    tidy: () => undefined,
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
