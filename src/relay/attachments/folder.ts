import { randomUUID } from 'node:crypto';
import { mkdir, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { RecentMap } from '../../core/recent-map.js';
import { ifMissing, syncFolder } from '../../disk/folders.js';
import type { PartStorage } from './port.js';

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
        await writeFile(unfinished, bytes, { mode: 0o600, flush: true });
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
