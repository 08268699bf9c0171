import type { Database, Statement } from '@signalapp/sqlcipher';
import { Subject } from 'rxjs';
import { uncertain, unavailable } from './failures.js';
import type { RelayEvent, RelayStorage, SqlValue, Table, Transaction } from './port.js';
import { openSqliteFile } from './sqlite-file.js';

interface Write {
  work(tx: Transaction): Promise<unknown>;
  resolve(value: unknown): void;
  reject(error: unknown): void;
}

interface Statements {
  readonly all: <Row>(statement: string, params?: readonly SqlValue[]) => Row[];
  readonly insert: <Row>(table: Table<Row>, rows: readonly Row[]) => void;
  /** Closing the database frees its statements, which must then not be run. */
  readonly forget: () => void;
}

const inSqlite = (statement: string): string =>
  statement
    .replaceAll('= ANY(?)', 'IN (SELECT value FROM json_each(?))')
    // SQLite plans a statement anew each time that a bare parameter is its limit.
    .replaceAll('LIMIT ?', 'LIMIT ? + 0')
    .replace(' FOR UPDATE', '');

const bindable = (value: SqlValue): string | number | null =>
  typeof value === 'object' && value !== null ? JSON.stringify(value) : value;

function preparedStatements(db: Database): Statements {
  const prepared = new Map<unknown, Statement<{ persistent: true }>>();
  const use = <T>(key: unknown, text: () => string, run: (statement: Statement<{ persistent: true }>) => T): T => {
    try {
      const statement = prepared.get(key) ?? db.prepare(text(), { persistent: true });
      prepared.set(key, statement);
      return run(statement);
    } catch (error) {
      throw unavailable(error);
    }
  };
  return {
    forget: () => prepared.clear(),
    all: <Row>(statement: string, params: readonly SqlValue[] = []) =>
      use(
        statement,
        () => inSqlite(statement),
        (query) => query.all(params.map(bindable)) as Row[],
      ),
    insert: (table, rows) =>
      use(
        table,
        () => table.insertion(`VALUES (${table.fields.map((field) => `$${field}`).join(', ')})`),
        (insertion) => rows.forEach((row) => insertion.run(row as Record<string, string | number | null>)),
      ),
  };
}

const promised = <T>(work: () => T): Promise<T> => new Promise((resolve) => resolve(work()));

/** Runs `writes` in one transaction, each in a savepoint so that it fails alone. Gives the events of those kept. */
async function commitTogether({ all, insert }: Statements, writes: readonly Write[]): Promise<RelayEvent[]> {
  const events: RelayEvent[] = [];
  const answers: (() => void)[] = [];
  const tx: Transaction = {
    all: <Row>(statement: string, ...params: readonly SqlValue[]) => promised(() => all<Row>(statement, params)),
    insert: (table, rows) => promised(() => insert(table, rows)),
    lock: () => Promise.resolve(),
    publish: (event) => events.push(event),
  };
  async function perform(write: Write): Promise<void> {
    const value = await write.work(tx);
    answers.push(() => write.resolve(value));
  }

  async function attempt(write: Write): Promise<void> {
    const published = events.length;
    all('SAVEPOINT write');
    try {
      await perform(write);
    } catch (error) {
      events.length = published;
      write.reject(error);
      // This throws where a full disk has rolled back the whole transaction, and so fails the others too.
      all('ROLLBACK TO write');
    }
    all('RELEASE write');
  }

  let isCommitting = false;
  try {
    all('BEGIN IMMEDIATE');
    // A savepoint copies each page that is changed, so a lone write has none.
    for (const write of writes) await (writes.length === 1 ? perform : attempt)(write);
    isCommitting = true;
    all('COMMIT');
  } catch (error) {
    writes.forEach((write) => write.reject(isCommitting ? uncertain(error) : error));
    await tx.all('ROLLBACK').catch(() => undefined);
    return [];
  }
  answers.forEach((answer) => answer());
  return events;
}

/** The embedded engine, on a file or ':memory:'. All the writes of one turn of the event loop share a commit. */
export function openSqliteStorage(path: string): RelayStorage {
  const file = openSqliteFile(path);
  const statements = preparedStatements(file.db);
  const events$ = new Subject<RelayEvent>();
  const waiting: Write[] = [];
  let nextCommit: Promise<void> | undefined;
  let openTransaction: Promise<RelayEvent[]> | undefined;

  async function commitSoon(): Promise<void> {
    await new Promise(setImmediate);
    while (openTransaction) await openTransaction;
    nextCommit = undefined;
    openTransaction = commitTogether(statements, waiting.splice(0));
    const events = await openTransaction;
    openTransaction = undefined;
    events.forEach((event) => events$.next(event));
  }

  return {
    events$,
    isListening: () => true,
    copyId: file.copyId,
    async all<Row>(statement: string, ...params: readonly SqlValue[]) {
      // There is one connection, so a read inside the transaction would see what may yet be rolled back.
      while (openTransaction) await openTransaction;
      return statements.all<Row>(statement, params);
    },
    write: (work) =>
      new Promise((resolve, reject) => {
        waiting.push({ work, resolve, reject });
        nextCommit ??= commitSoon();
      }),
    async close() {
      while (nextCommit ?? openTransaction) await (nextCommit ?? openTransaction);
      events$.complete();
      statements.forget();
      file.close();
    },
  };
}
