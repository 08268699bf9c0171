import { mkdir, open, readdir, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { ifMissing, syncFolder, writeAll } from '../../disk/files.js';
import type { Files } from '../../store/files.js';
import { OWNER_ONLY } from './store-lock.js';

/** The disk works while the rest is encrypted, and the store's own commits never wait behind a whole file. */
const SYNC_EVERY_BYTES = 8 * 1024 * 1024;

/** A file for each attachment, in a folder that is made when the first one comes. */
export function folderFiles(folder: string): Files {
  return {
    async create(id) {
      await mkdir(folder, { recursive: true, mode: 0o700 });
      const file = await open(join(folder, id), 'w', OWNER_ONLY);
      let [unsyncedBytes, syncing] = [0, Promise.resolve()];
      return {
        async write(offset, bytes) {
          await writeAll(file, bytes, offset);
          if ((unsyncedBytes += bytes.length) < SYNC_EVERY_BYTES) return;
          const earlier = syncing;
          [unsyncedBytes, syncing] = [0, earlier.then(() => file.datasync())];
          syncing.catch(() => undefined);
          await earlier;
        },
        sync: async () =>
          void (await Promise.all([syncing.then(() => file.sync()), syncFolder(folder), syncFolder(dirname(folder))])),
        close: () => file.close(),
      };
    },
    async read(id, offset, length) {
      const file = await open(join(folder, id)).catch(ifMissing(undefined));
      const result = await file
        ?.read(Buffer.allocUnsafeSlow(length), 0, length, offset)
        .finally((): unknown => file.close());
      return result?.bytesRead === length ? result.buffer : undefined;
    },
    remove: (id) => rm(join(folder, id), { force: true }),
    list: () => readdir(folder).catch(ifMissing([])),
  };
}
