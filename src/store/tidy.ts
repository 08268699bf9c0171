import type { Sql } from './sql.js';

/** A rebuild blocks its thread for a time, and takes an amount of memory, that grow with the data in use. */
const ALWAYS_REBUILT_BYTES = 16 * 1024 * 1024;
const WASTED_SHARE = 1 / 4;

/**
 * {@link Sql.tidy} for a database in a file, on any build of SQLite. `secure_delete` wipes a deleted row where it lies,
 * but not in the log, nor where it lay before SQLite moved it to another page. Only a rebuild reaches those.
 */
export function fileTidier(sql: Pick<Sql, 'get' | 'run'>): Sql['tidy'] {
  const read = (query: string): number => Number(Object.values(sql.get<object>(query) ?? {})[0]);
  const emptyLog = (): unknown => sql.get('PRAGMA wal_checkpoint(TRUNCATE)');
  const changes = (): number => read('SELECT total_changes()');
  let changesWhenTidy: number | undefined;

  return () => {
    if (changes() === changesWhenTidy) return;
    // This much needs next to no room, so it works on a disk that is too full for the rebuild.
    emptyLog();
    const pageBytes = read('PRAGMA page_size');
    const erased = read("SELECT count FROM counts WHERE name = 'erased_bytes'");
    const [size, free] = [read('PRAGMA page_count') * pageBytes, read('PRAGMA freelist_count') * pageBytes + erased];
    if (size - free <= ALWAYS_REBUILT_BYTES || free >= size * WASTED_SHARE) {
      sql.run('VACUUM');
      if (erased > 0) sql.run("UPDATE counts SET count = 0 WHERE name = 'erased_bytes'");
      emptyLog();
    }
    changesWhenTidy = changes();
  };
}
