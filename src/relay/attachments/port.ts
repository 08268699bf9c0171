import type { Bytes } from '../../core/bytes.js';
import { SealstreamError } from '../../core/errors.js';
import type { Runtime } from '../../core/runtime.js';
import { reasonOf } from '../storage/failures.js';

/** Where the encrypted parts of attachments lie. The database says whose they are, and for how long. */
export interface PartStorage {
  /** Resolves once the part would survive a power cut. A part is stored whole or not at all. `bytes` are freed afterwards. */
  put(id: string, index: number, bytes: Bytes): Promise<void>;
  get(id: string, index: number): Promise<Bytes | undefined>;
  /** The indexes of the parts that a file has. */
  list(id: string): Promise<number[]>;
  /** Deletes every part of a file, if there is any. */
  remove(id: string): Promise<void>;
}

/** The same storage, whose failures are `RELAY_UNAVAILABLE`, and for which a virtual clock waits. */
export function guarded(storage: PartStorage, { hold }: Runtime): PartStorage {
  const guard = <T>(work: Promise<T>): Promise<T> =>
    hold(work).catch((error: unknown) => {
      // A path or an object's key has the file's id in it, with which a reader of the log could download the file.
      const cause = new Error(reasonOf(error).replace(/[0-9a-f]{32}/g, '<id>'));
      throw new SealstreamError('RELAY_UNAVAILABLE', 'The Relay cannot use its storage for attachments', {
        cause,
        retryable: true,
      });
    });
  return {
    put: (id, index, bytes) => guard(storage.put(id, index, bytes)),
    get: (id, index) => guard(storage.get(id, index)),
    list: (id) => guard(storage.list(id)),
    remove: (id) => guard(storage.remove(id)),
  };
}
