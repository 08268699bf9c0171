import { chmodSync, closeSync, existsSync, mkdirSync, openSync, readSync, realpathSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { Database } from '@signalapp/sqlcipher';
import { SealstreamError } from '../../core/errors.js';
import { migrate, notAStore } from '../../store/migrate.js';
import { APPLICATION_ID } from '../../store/schema.js';
import { storeFailed } from '../../store/sql.js';
import type { OpenStore } from '../../store/store.js';
import { fileTidier } from '../../store/tidy.js';
import { folderFiles } from './folder-files.js';
import { connect } from './sqlcipher.js';
import { createIfMissing, lockStore, OWNER_ONLY } from './store-lock.js';

const PAGE_BYTES = 4096;
const CACHE_KIB = 16 * 1024;
/** A longer log lets more writes to one page share a checkpoint. */
const CHECKPOINT_PAGES = 4000;
const SQLITE_MAGIC = 'SQLite format 3\0';
const APPLICATION_ID_OFFSET = 68;

const wrongKey = (message: string): SealstreamError => new SealstreamError('STORE_KEY', message);
const says = (error: unknown, words: RegExp): boolean => error instanceof Error && words.test(error.message);

function firstPage(path: string): Buffer {
  const page = Buffer.alloc(PAGE_BYTES);
  const file = openSync(path, 'r');
  try {
    readSync(file, page);
    return page;
  } finally {
    closeSync(file);
  }
}

/** Refuses what cannot be ours before SQLite sees it, so that nothing is written beside it. */
function checkExisting(path: string, keyed: boolean): void {
  const stats = statSync(path);
  if (!stats.isFile()) throw new SealstreamError('STORE_INVALID', 'The path of the store is not a file');
  if (stats.size === 0) return;
  const page = firstPage(path);
  if (page.toString('latin1', 0, SQLITE_MAGIC.length) === SQLITE_MAGIC) {
    if (page.readInt32BE(APPLICATION_ID_OFFSET) !== APPLICATION_ID) throw notAStore();
    if (keyed) throw wrongKey('The store is not encrypted, but a key was given');
    return;
  }
  // An encrypted store has no header. It is whole pages of noise, in which nearly every byte value occurs.
  if (stats.size % PAGE_BYTES !== 0 || new Set(page).size < 250) throw notAStore();
  if (!keyed) throw wrongKey('The store is encrypted, but no key was given');
}

function keyLiteral(key: Uint8Array | string): string {
  const text = typeof key === 'string' ? key.normalize('NFC') : `x'${Buffer.from(key).toString('hex')}'`;
  return `'${text.replaceAll("'", "''")}'`;
}

function openDatabase(path: string, key: Uint8Array | string | undefined): Database {
  const database = new Database(path);
  try {
    if (key !== undefined) database.exec(`PRAGMA cipher_log_level = NONE; PRAGMA key = ${keyLiteral(key)};`);
    database.exec('PRAGMA locking_mode = EXCLUSIVE');
    migrate(database);
    chmodSync(path, OWNER_ONLY);
    database.exec(
      `PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; 
      PRAGMA cache_size = -${CACHE_KIB}; PRAGMA wal_autocheckpoint = ${CHECKPOINT_PAGES};`,
    );
    return database;
  } catch (error) {
    // Closing folds in the log that a killed owner left. That copies pages as they are, so it is safe under any key.
    database.close();
    if (says(error, /malformed/)) throw new SealstreamError('STORE_INVALID', 'The store is damaged, or cut short');
    throw key !== undefined && says(error, /not a database/) ? wrongKey('The key does not open the store') : error;
  }
}

export function openStoreFile(path: string, key: Uint8Array | string | undefined): OpenStore {
  let unlock: (() => void) | undefined;
  try {
    if (existsSync(path)) checkExisting(path, key !== undefined);
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    createIfMissing(path);
    const realPath = realpathSync(path);
    unlock = lockStore(realPath);
    const database = openDatabase(realPath, key);
    const sql = connect(database, () => {
      database.close();
      unlock?.();
    });
    return { ...sql, tidy: fileTidier(sql), files: folderFiles(`${realPath}-attachments`) };
  } catch (error) {
    unlock?.();
    throw error instanceof SealstreamError ? error : storeFailed(error);
  }
}
