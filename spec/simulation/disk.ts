import { type Sql, storeFailed } from '../../src/store/sql.js';
import { openStore, type Store, storeOver } from '../../src/store/store.js';

const SYNCHRONOUS_FULL = 2;
const WRITES = /^\s*(INSERT|UPDATE|DELETE|REPLACE|WITH|COMMIT)/;

export interface Disk {
  readonly store: Store;
  /** While true, every write fails. */
  isFull: boolean;
  /** Called before each write and each commit. It may cut the power. */
  beforeWrite?: (query: string, params: readonly unknown[]) => void;
  /** Called after each commit that wrote something. */
  afterCommit?: () => void;
  /** Closes the store, and drops every write that was not flushed. */
  cutPower(): void;
  /** Reads or damages rows behind the client's back, between its transactions. Undefined while it is closed. */
  readonly raw: () => Sql | undefined;
}

/**
 * The disk under a client. SQLite flushes a commit only under `synchronous = FULL`, so with anything less, or with
 * `flushes: false`, commits stay in an outer transaction that a power cut rolls back.
 */
export function diskUnder(real: Store, { flushes = true } = {}): Disk {
  let sql: Sql | undefined;

  function open() {
    const own = (sql = openStore(real));
    const isFlushed =
      flushes && own.get<{ synchronous: number }>('PRAGMA synchronous')!.synchronous >= SYNCHRONOUS_FULL;
    const nested = { BEGIN: ['SAVEPOINT t'], COMMIT: ['RELEASE t'], ROLLBACK: ['ROLLBACK TO t', 'RELEASE t'] };
    if (!isFlushed) own.run('BEGIN');
    let hasWritten = false;

    const through =
      (method: 'run' | 'get' | 'all') =>
      (query: string, ...params): any => {
        const isCommit = query === 'COMMIT';
        if (query === 'BEGIN') hasWritten = false;
        if (sql === own && WRITES.test(query) && (hasWritten || !isCommit)) {
          hasWritten = true;
          disk.beforeWrite?.(query, params);
          if (disk.isFull) throw storeFailed(new Error('database or disk is full'));
        }
        const queries = (!isFlushed && nested[query]) || [query];
        const result = queries.map((each) => own[method](each, ...params)).at(-1);
        if (isCommit && hasWritten) disk.afterCommit?.();
        return result;
      };
    const close = () => {
      if (sql !== own) return;
      if (!isFlushed) own.run('COMMIT');
      disk.cutPower();
    };
    const create = (id) => (disk.isFull ? Promise.reject(new Error('no space left on device')) : own.files.create(id));
    return {
      ...own,
      run: through('run'),
      get: through('get'),
      all: through('all'),
      files: { ...own.files, create },
      close,
    };
  }

  const disk: Disk = {
    store: storeOver(open),
    isFull: false,
    raw: () => sql,
    cutPower() {
      sql?.close();
      sql = undefined;
    },
  };
  return disk;
}
