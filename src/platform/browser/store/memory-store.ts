import type { Sql } from '../../../store/sql.js';
import type { MemoryStoreSpec } from '../messages.js';
import { connect, migrateDatabase } from './connection.js';
import type { Sqlite } from './sqlite.js';

/** Closing it gives `keep` its bytes, so that the page can hand them to the next client's worker. */
export function openMemoryStore(
  sqlite: Sqlite,
  { snapshot }: MemoryStoreSpec,
  keep: (snapshot: Uint8Array) => void,
): Sql {
  const { oo1, capi, wasm } = sqlite.api;
  const database = new oo1.DB(':memory:');
  if (snapshot) {
    const [bytes, { length }] = [wasm.allocFromTypedArray(snapshot), snapshot];
    const flags = capi.SQLITE_DESERIALIZE_FREEONCLOSE | capi.SQLITE_DESERIALIZE_RESIZEABLE;
    database.checkRc(capi.sqlite3_deserialize(database, 'main', bytes, length, length, flags));
  }
  migrateDatabase(database);
  return connect(sqlite, database, () => keep(capi.sqlite3_js_db_export(database)));
}
