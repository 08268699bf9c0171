// How the tabs of one origin find a store, and each other. Tabs of different releases meet here, so nothing may change.

import { type MonoTypeOperatorFunction, retry, throwError, timer } from 'rxjs';
import { SealstreamError } from '../../core/errors.js';

/** Names the store's Web Lock, the channel on which its tabs meet, and its directory in the origin's file system. */
export const idOfStore = (name: string): string => `sealstream-${encodeURIComponent(name).replaceAll('*', '%2A')}`;

/** A tab asks the owner to serve it on `channel`. It proves that it has the store's key, which it does not send. */
export interface Join {
  readonly type: 'join';
  readonly channel: string;
  readonly account: string;
  readonly keyProof?: string;
}

export type Announcement = Join | { readonly type: 'ownerReady' | 'deleting' };

export function storeLocked(): SealstreamError {
  const message = 'Another tab has the store open, and does not answer. Close that tab, or try again';
  return new SealstreamError('STORE_LOCKED', message, { retryable: true });
}

export const isDomError = (error: unknown, name: string): boolean =>
  error instanceof DOMException && error.name === name;

const FILES_RETRY_MS = 50;
const FILES_RETRIES = 200;

/** A worker that ends gives up its lock a little before its files. */
export function onceFilesAreFree<T>(): MonoTypeOperatorFunction<T> {
  return retry({
    delay: (error: unknown, retries) => {
      if (!isDomError(error, 'NoModificationAllowedError')) return throwError(() => error);
      return retries > FILES_RETRIES ? throwError(storeLocked) : timer(FILES_RETRY_MS);
    },
  });
}
