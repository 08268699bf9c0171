import type { Database, PreparedStatement } from '@sqlite.org/sqlite-wasm';
import { SealstreamError } from '../../../core/errors.js';
import { migrate } from '../../../store/migrate.js';
import { rollBack, type Sql, type SqlValue, storeFailed } from '../../../store/sql.js';
import { fileTidier } from '../../../store/tidy.js';
import { isDomError } from '../shared-store.js';
import type { Sqlite } from './sqlite.js';

/** Chromium throws when the quota is full. Firefox writes less than it was given, which the pool reports so. */
const isQuotaError = (error: unknown): boolean =>
  isDomError(error, 'QuotaExceededError') || (error instanceof Error && error.message.includes('write() failure'));

export const quotaFull = (): Error => new Error("the browser's storage quota for this site is full");

export function storeError({ takeFileError }: Sqlite, error: unknown): SealstreamError {
  const isFull = [takeFileError(), error].some(isQuotaError);
  if (error instanceof SealstreamError) return error;
  return storeFailed(isFull ? quotaFull() : error);
}

export function migrateDatabase(database: Database): void {
  migrate({ exec: (script) => void database.exec(script), pragma: (name) => database.selectValue(`PRAGMA ${name}`) });
}

interface Prepared {
  readonly statement: PreparedStatement;
  readonly columns: readonly string[];
}

/** The SQL port on SQLite's WebAssembly build. `release` runs when it is closed. */
export function connect(sqlite: Sqlite, database: Database, release: () => void): Sql {
  const prepared = new Map<string, Prepared>();
  let open = true;

  function prepare(query: string): Prepared {
    // SQLite plans a statement anew each time that a bare parameter is its limit.
    const statement = database.prepare(query.replaceAll('LIMIT ?', 'LIMIT ? + 0'));
    const entry = { statement, columns: statement.columnCount > 0 ? statement.getColumnNames() : [] };
    prepared.set(query, entry);
    return entry;
  }

  function rowsOf<Row>(query: string, params: SqlValue[], limit: number): Row[] {
    if (!open) throw new SealstreamError('CLIENT_CLOSED', 'The client is closed');
    try {
      const { statement, columns } = prepared.get(query) ?? prepare(query);
      const rows: Row[] = [];
      try {
        if (params.length > 0) statement.bind(params);
        while (rows.length < limit && statement.step()) {
          rows.push(Object.fromEntries(columns.map((name, index) => [name, statement.get(index)])) as Row);
        }
      } finally {
        statement.reset();
      }
      return rows;
    } catch (error) {
      throw storeError(sqlite, error);
    }
  }

  const sql: Sql = {
    run(query, ...params) {
      rowsOf(query, params, Infinity);
      const lastInsertRowid = Number(sqlite.api.capi.sqlite3_last_insert_rowid(database));
      return { changes: database.changes(), lastInsertRowid };
    },
    get: <Row>(query: string, ...params: SqlValue[]) => rowsOf<Row>(query, params, 1)[0],
    all: <Row>(query: string, ...params: SqlValue[]) => rowsOf<Row>(query, params, Infinity),
    tidy: fileTidier({ get: (query) => sql.get(query), run: (query) => sql.run(query) }),
    close(): void {
      if (!open) return;
      rollBack(sql);
      open = false;
      prepared.forEach(({ statement }) => statement.finalize());
      release();
    },
  };
  return sql;
}
