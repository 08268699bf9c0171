import type { Files } from '../../../store/files.js';
import { isDomError } from '../shared-store.js';
import { quotaFull } from './connection.js';

/** What a worker has beyond the types of a page. */
interface WorkerFileHandle extends FileSystemFileHandle {
  createSyncAccessHandle(): Promise<{
    write(bytes: Uint8Array, options: { at: number }): number;
    flush(): void;
    close(): void;
  }>;
}

const FOLDER = 'attachments';

function ifMissing(error: unknown): undefined {
  if (isDomError(error, 'NotFoundError')) return undefined;
  throw error;
}

/** A file for each attachment, inside the store's directory, so that they are deleted with it. */
export function opfsFiles(store: FileSystemDirectoryHandle): Files {
  const folder = (): Promise<FileSystemDirectoryHandle | undefined> =>
    store.getDirectoryHandle(FOLDER).catch(ifMissing);

  return {
    async create(id) {
      const parent = await store.getDirectoryHandle(FOLDER, { create: true });
      const file = await (
        (await parent.getFileHandle(id, { create: true })) as WorkerFileHandle
      ).createSyncAccessHandle();
      return {
        write: (offset, bytes) =>
          new Promise<void>((resolve) => {
            // Firefox writes less than it was given, where Chromium throws.
            if (file.write(bytes, { at: offset }) < bytes.length) throw quotaFull();
            resolve();
          }).catch((error: unknown) => {
            throw isDomError(error, 'QuotaExceededError') ? quotaFull() : error;
          }),
        sync: () => new Promise((resolve) => resolve(file.flush())),
        close: () => new Promise((resolve) => resolve(file.close())),
      };
    },
    async read(id, offset, length) {
      const handle = await (await folder())?.getFileHandle(id).catch(ifMissing);
      const content = await (await handle?.getFile())?.slice(offset, offset + length).arrayBuffer();
      return content?.byteLength === length ? new Uint8Array(content) : undefined;
    },
    remove: async (id) => (await folder())?.removeEntry(id).catch(ifMissing),
    async list() {
      const names: string[] = [];
      for await (const name of (await folder())?.keys() ?? []) names.push(name);
      return names;
    },
  };
}
