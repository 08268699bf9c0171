import { closeSync, existsSync, openSync, realpathSync, statSync } from 'node:fs';
import { Database } from '@signalapp/sqlcipher';
import { SealstreamError } from '../../core/errors.js';
import { reasonOf } from './failures.js';
import { migrationsAfter, SCHEMA_VERSION } from './schema.js';

/** "SLRY", which marks a file as a Relay's. */
const APPLICATION_ID = 0x534c5259;
const CACHE_KIB = 32 * 1024;
/** A longer log lets more writes to one page share a checkpoint. */
const CHECKPOINT_PAGES = 10_000;
const BUSY_TIMEOUT_MS = 2000;

export interface SqliteFile {
  readonly db: Database;
  readonly copyId: string;
  close(): void;
}

/** The file holds the Relay's signing secret, so only its owner may read it. */
function createPrivately(path: string): void {
  if (!existsSync(path)) closeSync(openSync(path, 'a', 0o600));
}

/** The lock is on a file of its own, so that a backup tool can read the database meanwhile. */
function lock(db: Database, path: string): void {
  try {
    db.exec('PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE');
  } catch {
    throw new SealstreamError('STORE_LOCKED', `Another Relay is using ${path}. Several nodes need PostgreSQL`);
  }
}

function pendingMigrations(db: Database, path: string): readonly string[] {
  const isEmpty = db.pragma('schema_version', { simple: true }) === 0;
  if (!isEmpty && db.pragma('application_id', { simple: true }) !== APPLICATION_ID) {
    throw new SealstreamError('STORE_INVALID', `${path} is not the database of a Relay`);
  }
  return migrationsAfter(Number(db.pragma('user_version', { simple: true })));
}

function prepare(db: Database, migrations: readonly string[]): void {
  db.exec(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA cache_size = -${CACHE_KIB}; PRAGMA wal_autocheckpoint = ${CHECKPOINT_PAGES}; PRAGMA temp_store = MEMORY`);
  if (migrations.length === 0) return;
  db.exec(`BEGIN IMMEDIATE; ${migrations.join('\n')}
    PRAGMA application_id = ${APPLICATION_ID}; PRAGMA user_version = ${SCHEMA_VERSION}; COMMIT`);
}

/** A copied file has another inode. SQLite's own backups also count up `schema_version`, wherever they are put. */
function copyIdOf(db: Database, path: string): string {
  const inode = path === ':memory:' ? 0 : statSync(path, { bigint: true }).ino;
  return `${inode} ${Number(db.pragma('schema_version', { simple: true }))}`;
}

/** Opens, locks and migrates. A file that is foreign, or from a later release, is left as it was. */
export function openSqliteFile(path: string): SqliteFile {
  const opened: Database[] = [];
  const close = (): void => opened.splice(0).forEach((db) => db.close());
  const open = (file: string): Database => {
    if (file !== ':memory:') createPrivately(file);
    const db = new Database(file);
    opened.push(db);
    return db;
  };
  try {
    const db = open(path);
    const migrations = pendingMigrations(db, path);
    if (path !== ':memory:') lock(open(`${realpathSync(path)}.lock`), path);
    prepare(db, migrations);
    return { db, copyId: copyIdOf(db, path), close };
  } catch (error) {
    close();
    if (error instanceof SealstreamError) throw error;
    const code = reasonOf(error).includes('not a database') ? 'STORE_INVALID' : 'STORE_FAILED';
    throw new SealstreamError(code, `Cannot open the database ${path}: ${reasonOf(error)}`);
  }
}
