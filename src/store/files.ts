import type { Bytes } from '../core/bytes.js';
import { SealstreamError } from '../core/errors.js';
import type { Runtime } from '../core/runtime.js';
import { storeFailed } from './sql.js';

/** A file that is being written. */
export interface FileWriter {
  /** It must not keep `bytes`, which are freed afterwards. */
  write(offset: number, bytes: Bytes): Promise<void>;
  /** Resolves once all that was written would survive a power cut. */
  sync(): Promise<void>;
  close(): Promise<void>;
}

/** The encrypted attachments that lie beside a store, by their ids. */
export interface Files {
  create(id: string): Promise<FileWriter>;
  /** Gives what one `write` wrote, or undefined if not all of it is there. */
  read(id: string, offset: number, length: number): Promise<Bytes | undefined>;
  /** A missing file is no error. */
  remove(id: string): Promise<void>;
  list(): Promise<string[]>;
}

/** What was written to each file, by its offset. */
export type FilesInMemory = Map<string, Map<number, Bytes>>;

export function memoryFiles(files: FilesInMemory = new Map()): Files {
  const done = (): Promise<void> => Promise.resolve();
  return {
    create(id) {
      const parts = new Map<number, Bytes>();
      files.set(id, parts);
      return Promise.resolve({
        write: (offset, bytes) => (parts.set(offset, bytes.slice()), done()),
        sync: done,
        close: done,
      });
    },
    read: (id, offset) => Promise.resolve(files.get(id)?.get(offset)?.slice()),
    remove: (id) => (files.delete(id), done()),
    list: () => Promise.resolve([...files.keys()]),
  };
}

/** The same files, whose failures are `STORE_FAILED`, and for which a virtual clock waits. */
export function guardedFiles(files: Files, { hold }: Runtime): Files {
  const guard = <T>(work: Promise<T>): Promise<T> =>
    hold(work).catch((error: unknown) => {
      throw error instanceof SealstreamError ? error : storeFailed(error);
    });
  return {
    async create(id) {
      const writer = await guard(files.create(id));
      return {
        write: (offset, bytes) => guard(writer.write(offset, bytes)),
        sync: () => guard(writer.sync()),
        close: () => guard(writer.close()),
      };
    },
    read: (id, offset, length) => guard(files.read(id, offset, length)),
    remove: (id) => guard(files.remove(id)),
    list: () => guard(files.list()),
  };
}
