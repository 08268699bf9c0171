import { randomUUID } from 'node:crypto';
import { mkdir, open, readdir, readFile, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Bytes } from '../../core/bytes.js';
import { RecentMap } from '../../core/recent-map.js';
import { ifMissing, syncFolder, writeAll } from '../../disk/files.js';
import type { PartStorage } from './port.js';

/** In as few steps as can be, since each costs a trip to another thread. */
async function writeSynced(path: string, bytes: Bytes): Promise<void> {
  const file = await open(path, 'wx', 0o600);
  try {
    await writeAll(file, bytes, 0);
    await file.datasync();
  } finally {
    await file.close();
  }
}

/** A folder for each attachment, with a file for each part. Nothing is created before the first upload. */
export function folderStorage(root: string): PartStorage {
  const made = new RecentMap<string, Promise<unknown>>(1000);

  /** Parts that arrive together all wait for the one sync. */
  function makeFolder(path: string): Promise<unknown> {
    const making =
      made.get(path) ??
      mkdir(path, { recursive: true, mode: 0o700 }).then(() => Promise.all([root, dirname(root)].map(syncFolder)));
    made.set(path, making);
    return making;
  }

  return {
    async put(id, index, bytes) {
      const folder = join(root, id);
      const unfinished = join(folder, `${randomUUID()}.tmp`);
      try {
        await makeFolder(folder);
        await writeSynced(unfinished, bytes);
        await rename(unfinished, join(folder, String(index)));
        await syncFolder(folder);
      } catch (error) {
        made.delete(folder);
        await rm(unfinished, { force: true });
        throw error;
      }
    },
    get: (id, index) => readFile(join(root, id, String(index))).catch(ifMissing(undefined)),
    list: async (id) => (await readdir(join(root, id)).catch(ifMissing([]))).map(Number).filter(Number.isInteger),
    remove(id) {
      made.delete(join(root, id));
      return rm(join(root, id), { recursive: true, force: true, maxRetries: 3 });
    },
  };
}
