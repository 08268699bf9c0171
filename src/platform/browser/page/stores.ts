import { concatMap, defer, firstValueFrom, throwError, timeout } from 'rxjs';
import { PATIENCE_MS } from '../../../bridge/limits.js';
import { invalidArgument } from '../../../core/errors.js';
import type { Store } from '../../../store/store.js';
import { type Broadcast, onChannel } from '../broadcast.js';
import { holding } from '../locks.js';
import type { StoreSpec } from '../messages.js';
import { opfsRoot, requirePage } from '../requirements.js';
import { type Announcement, idOfStore, isDomError, onceFilesAreFree, storeLocked } from '../shared-store.js';

/** What a page knows of a store. Only a store in memory is ever `isTaken`: one in OPFS is shared. */
export interface PageStore {
  spec: StoreSpec;
  isTaken?: boolean;
}

const MAX_NAME_LENGTH = 128;
const KEY_BYTES = 32;
const LONE_SURROGATE = /\p{Surrogate}/u;

const stores = new WeakMap<Store, PageStore>();

function storeFor(spec: StoreSpec): Store {
  const store = Object.freeze({}) as Store;
  stores.set(store, { spec });
  return store;
}

export function pageStoreOf(store: Store): PageStore {
  const known = stores.get(store);
  if (!known) throw invalidArgument('`store` must come from browserStore() or memoryStore(), of sealstream/browser');
  return known;
}

function checkName(name: unknown): void {
  if (typeof name === 'string' && name !== '' && name.length <= MAX_NAME_LENGTH && !LONE_SURROGATE.test(name)) return;
  throw invalidArgument(`The name of a store must be a text of 1 to ${MAX_NAME_LENGTH} characters`);
}

/**
 * A store in this origin's private file system, which any number of tabs may open at once. With a `key` (32 bytes, or
 * a passphrase) its keys and messages are encrypted. Nothing is opened until `createClient`.
 */
export function browserStore(name: string, options: { key?: Uint8Array | string } = {}): Store {
  checkName(name);
  // A key in the wrong place, or under the wrong name, would leave the store unencrypted without a word.
  if (typeof options !== 'object' || options === null || Object.keys(options).some((option) => option !== 'key')) {
    throw invalidArgument('The only option of a store is its key: browserStore(name, { key })');
  }
  const { key } = options;
  const isBytes = key instanceof Uint8Array;
  if (key !== undefined && !(isBytes ? key.length === KEY_BYTES : typeof key === 'string' && key !== '')) {
    throw invalidArgument(`A store's key must be ${KEY_BYTES} bytes, or a passphrase that is not empty`);
  }
  return storeFor({ kind: 'opfs', name, key: isBytes ? Uint8Array.from(key) : key });
}

/** A store that lasts as long as this object does. After `close()`, a new client can carry on from it. */
export function memoryStore(): Store {
  return storeFor({ kind: 'memory' });
}

/**
 * Signs this browser out: closes the store's client in every tab, and deletes its keys and messages for good. The Relay
 * is not told. It rejects with `STORE_LOCKED` if a tab does not let go within 12 s.
 */
export async function deleteBrowserStore(name: string): Promise<void> {
  checkName(name);
  requirePage();
  const [id, root] = [idOfStore(name), await opfsRoot()];
  const remove = (): Promise<void> =>
    root.removeEntry(id, { recursive: true }).catch((error: unknown) => {
      if (!isDomError(error, 'NotFoundError')) throw error;
    });

  await firstValueFrom(
    onChannel(id, (lobby: Broadcast<Announcement>) => {
      lobby.post({ type: 'deleting' });
      return holding(id).pipe(
        timeout({ first: PATIENCE_MS, with: () => throwError(storeLocked) }),
        concatMap(() => defer(remove).pipe(onceFilesAreFree())),
      );
    }),
  );
}
