import type { Bytes } from '../../core/bytes.js';
import type { PartStorage } from './port.js';

/** For a Relay in virtual time. */
export function memoryStorage(): PartStorage {
  const files = new Map<string, Map<number, Bytes>>();
  return {
    put: (id, index, bytes) =>
      Promise.resolve(
        void files.set(id, (files.get(id) ?? new Map<number, Bytes>()).set(index, new Uint8Array(bytes))),
      ),
    get: (id, index) => Promise.resolve(files.get(id)?.get(index)?.slice()),
    list: (id) => Promise.resolve([...(files.get(id)?.keys() ?? [])]),
    remove: (id) => Promise.resolve(void files.delete(id)),
  };
}
