import { resolve } from 'node:path';
import { Database } from '@signalapp/sqlcipher';
import { invalidArgument } from '../../core/errors.js';
import { warnOnce } from '../../core/warnings.js';
import { memoryFiles } from '../../store/files.js';
import { migrate } from '../../store/migrate.js';
import { type Store, storeOver } from '../../store/store.js';
import { connect } from './sqlcipher.js';
import { openStoreFile } from './store-file.js';
import { storeLocked } from './store-lock.js';

const KEY_BYTES = 32;

/**
 * A store in an SQLite file that only its owner can read, and that one client at a time can open. With a `key` (32
 * bytes, or a passphrase) the file is encrypted. Nothing is opened until `createClient`.
 */
export function sqliteStore(path: string, options: { key?: Uint8Array | string } = {}): Store {
  if (typeof path !== 'string' || path === '') throw invalidArgument('The path of a store must be a non-empty string');
  if (path === ':memory:') throw invalidArgument('For a store with no file, use memoryStore()');
  // A key in the wrong place, or under the wrong name, would leave the store unencrypted without a word.
  if (typeof options !== 'object' || options === null || Object.keys(options).some((name) => name !== 'key')) {
    throw invalidArgument('The only option of a store is its key: sqliteStore(path, { key })');
  }
  const { key } = options;
  if (key === undefined && 'key' in options) {
    warnOnce(
      'sqliteStore was given `key: undefined`, so the store is not encrypted. If that is meant, leave `key` out',
    );
  }
  const isPassphrase = typeof key === 'string' && key !== '' && !key.includes('\0');
  if (key !== undefined && !isPassphrase && !(key instanceof Uint8Array && key.length === KEY_BYTES)) {
    throw invalidArgument(
      `A store's key must be ${KEY_BYTES} bytes, or a passphrase that is not empty and holds no NUL`,
    );
  }
  const [file, ownKey] = [resolve(path), key instanceof Uint8Array ? Uint8Array.from(key) : key];
  return storeOver(() => openStoreFile(file, ownKey));
}

/** The binding frees a database only when it is closed. */
const unreachableStores = new FinalizationRegistry<Database>((database) => database.close());

/** A store that lasts as long as this object does. After `close()`, a new client can carry on from it. */
export function memoryStore(): Store {
  // Both the store and an open connection hold this.
  const state = { database: new Database(':memory:'), files: memoryFiles(), isOpen: false };
  unreachableStores.register(state, state.database);
  return storeOver(() => {
    if (state.isOpen) throw storeLocked();
    migrate(state.database);
    state.isOpen = true;
    return { ...connect(state.database, () => (state.isOpen = false)), files: state.files };
  });
}
