// What a page and its own worker say to each other. The bridge's frames travel inside, to whichever worker owns the store.

import type { Encoded } from '../../bridge/json.js';
import type { ErrorFields } from '../../bridge/values.js';
import type { FilesInMemory } from '../../store/files.js';

export type StoreKey = Uint8Array<ArrayBuffer> | string;

export interface OpfsStoreSpec {
  readonly kind: 'opfs';
  readonly name: string;
  readonly key?: StoreKey;
}

export interface Snapshot {
  readonly database: Uint8Array;
  readonly files: FilesInMemory;
}

export interface MemoryStoreSpec {
  readonly kind: 'memory';
  /** The store as its last client left it. */
  readonly snapshot?: Snapshot;
}

export type StoreSpec = OpfsStoreSpec | MemoryStoreSpec;

/** Where a function is in the client's options, such as `['hooks', 'onReceipt']`. */
export type FunctionPath = readonly [option: string, method?: string];

/** The client's options, with their functions left in the page. */
export interface SentOptions {
  readonly data: Readonly<Record<string, unknown>>;
  readonly functions: readonly FunctionPath[];
}

export interface Open {
  readonly type: 'open';
  readonly options: SentOptions;
  readonly store: StoreSpec;
  /** The page has had this device before, so a missing store was deleted, and must not register anew. */
  readonly isRejoining: boolean;
}

/** What is meant for the store's owner. `online` says that the page's network is back, or that it is in view again. */
export type ForOwner = { readonly type: 'frame'; readonly frame: Encoded } | { readonly type: 'online' };

export type ToWorker =
  | Open
  | ForOwner
  | { readonly type: 'returned'; readonly id: number; readonly succeeded: boolean; readonly value?: string }
  | { readonly type: 'close' };

export interface Call {
  readonly type: 'call';
  readonly id: number;
  readonly path: FunctionPath;
  readonly args: readonly unknown[];
  /** Set if the function is a handler, which is also given a context. */
  readonly attempt?: number;
}

export type ToPage =
  /** The worker holds this lock for as long as it lives. */
  | { readonly type: 'started'; readonly lock: string }
  /** Frames reach an owner from now on, or no longer. */
  | { readonly type: 'connected' | 'disconnected' }
  | { readonly type: 'frame'; readonly frame: Encoded }
  | Call
  | { readonly type: 'abort'; readonly id: number }
  | { readonly type: 'failed'; readonly error: ErrorFields }
  | { readonly type: 'closed'; readonly snapshot?: Snapshot };

/** An RxJS operator's predicate that picks messages by their type. */
export const ofType =
  <Type extends string>(...types: Type[]) =>
  <Message extends { readonly type: string }>(message: Message): message is Message & { readonly type: Type } =>
    types.includes(message.type as Type);
