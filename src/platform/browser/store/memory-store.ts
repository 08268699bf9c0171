import type { Bytes } from '../../../core/bytes.js';
import { type FilesInMemory, memoryFiles } from '../../../store/files.js';
import type { OpenStore } from '../../../store/store.js';
import type { MemoryStoreSpec, Snapshot } from '../messages.js';
import { connect, migrateDatabase } from './connection.js';
import type { Sqlite } from './sqlite.js';

/** Closing it gives `keep` its content, so that the page can hand them to the next client's worker. */
export function openMemoryStore(
  sqlite: Sqlite,
  { snapshot }: MemoryStoreSpec,
  keep: (snapshot: Snapshot) => void,
): OpenStore {
  const { oo1, capi, wasm } = sqlite.api;
  const database = new oo1.DB(':memory:');
  if (snapshot) {
    const [bytes, { length }] = [wasm.allocFromTypedArray(snapshot.database), snapshot.database];
    const flags = capi.SQLITE_DESERIALIZE_FREEONCLOSE | capi.SQLITE_DESERIALIZE_RESIZEABLE;
    database.checkRc(capi.sqlite3_deserialize(database, 'main', bytes, length, length, flags));
  }
  migrateDatabase(database);
  const files: FilesInMemory = snapshot?.files ?? new Map<string, Map<number, Bytes>>();
  const sql = connect(sqlite, database, () => keep({ database: capi.sqlite3_js_db_export(database), files }));
  return { ...sql, files: memoryFiles(files) };
}
