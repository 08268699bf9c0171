import { invalidArgument } from '../core/errors.js';
import type { Files } from './files.js';
import type { Sql } from './sql.js';

declare const opaque: unique symbol;

/** Where a client keeps its keys, sessions, inbox and outbox. Make one with `sqliteStore` or `memoryStore`. */
export interface Store {
  readonly [opaque]: true;
}

/** A store while one client has it. */
export interface OpenStore extends Sql {
  readonly files: Files;
}

const openers = new WeakMap<Store, () => OpenStore>();

/** A store over any connection. Platforms make theirs so, and tests use it to crash a client or fill its disk. */
export function storeOver(open: () => OpenStore): Store {
  const store = Object.freeze({}) as Store;
  openers.set(store, open);
  return store;
}

export function openStore(store: Store): OpenStore {
  const open = openers.get(store);
  if (!open) throw invalidArgument('`store` must come from sqliteStore() or memoryStore()');
  return open();
}
