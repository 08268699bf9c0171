import type { Database, SAHPoolUtil } from '@sqlite.org/sqlite-wasm';
import { defer, firstValueFrom } from 'rxjs';
import { accountDeleted } from '../../../client/deletion.js';
import { SealstreamError } from '../../../core/errors.js';
import type { Sql } from '../../../store/sql.js';
import type { OpenStore } from '../../../store/store.js';
import type { OpfsStoreSpec, StoreKey } from '../messages.js';
import { opfsRoot, unsupported } from '../requirements.js';
import { idOfStore, isDomError, onceFilesAreFree } from '../shared-store.js';
import { connect, migrateDatabase, storeError } from './connection.js';
import { opfsFiles } from './opfs-files.js';
import { encryptedSql } from './encrypted-sql.js';
import type { Sqlite } from './sqlite.js';
import { unlock } from './store-key.js';

/** The database, its log, and the journal that is used before there is a log. */
const POOL_FILES = 3;
const CACHE_KIB = 16 * 1024;

export const storeDeleted = (): SealstreamError =>
  new SealstreamError('CLIENT_CLOSED', 'The store was deleted, so the client is closed');

async function openPool({ api }: Sqlite, directory: string, mustExist: boolean): Promise<SAHPoolUtil> {
  const root = await opfsRoot();
  if (!('createSyncAccessHandle' in FileSystemFileHandle.prototype))
    throw unsupported("This browser's origin private file system (OPFS) has no synchronous access, which SQLite needs");
  await root.getDirectoryHandle(directory, { create: !mustExist }).catch((error: unknown) => {
    throw isDomError(error, 'NotFoundError') ? storeDeleted() : error;
  });
  // By default, a pool that fails to start deletes its files.
  const options = { preserveOnInitFailure: true, forceReinitIfPreviouslyFailed: true };
  const install = (): Promise<SAHPoolUtil> =>
    api.installOpfsSAHPoolVfs({ ...options, directory, initialCapacity: POOL_FILES });
  const pool = await firstValueFrom(defer(install).pipe(onceFilesAreFree()));
  // A first visit may have been cut short with only some of the files made.
  await pool.reserveMinimumCapacity(POOL_FILES);
  return pool;
}

/** Migrates a database, and gives its connection, encrypted if there is a key. */
export async function openDatabase(
  sqlite: Sqlite,
  database: Database,
  key: StoreKey | undefined,
  release: () => void,
  mustHaveAccount = false,
): Promise<Sql> {
  migrateDatabase(database);
  const sql = connect(sqlite, database, release);
  // Another tab has deleted the account. This one must neither register the name anew, nor give the store its key.
  if (mustHaveAccount && !sql.get("SELECT 1 FROM settings WHERE name IN ('enrolment', 'deletion')"))
    throw accountDeleted();
  const cipher = await unlock(sql, key);
  return cipher ? encryptedSql(sql, database, cipher) : sql;
}

/** Call it while holding the store's lock. After a failure the worker ends, which closes the files. */
export async function openOpfsStore(
  sqlite: Sqlite,
  { name, key }: OpfsStoreSpec,
  mustExist: boolean,
): Promise<OpenStore> {
  try {
    const pool = await openPool(sqlite, idOfStore(name), mustExist);
    const database = new pool.OpfsSAHPoolDb('/store');
    // The log needs exclusive locking here, since the pool has no shared memory.
    database.exec(`PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
      PRAGMA cache_size = -${CACHE_KIB};`);
    const release = (): void => {
      database.close();
      pool.pauseVfs();
    };
    const sql = await openDatabase(sqlite, database, key, release, mustExist);
    return { ...sql, files: opfsFiles(await (await opfsRoot()).getDirectoryHandle(idOfStore(name))) };
  } catch (error) {
    throw storeError(sqlite, error);
  }
}
