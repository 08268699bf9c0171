import type { Bytes } from '../../../core/bytes.js';
import type { Pointer } from '../../../protocol/attachments.js';
import type { FileWriter } from '../../../store/files.js';
import { layoutOf, paddedSize } from '../../../wire/attachments.js';
import { inTurns } from '../../concurrency.js';
import type { Uses } from '../../core.js';
import { LocalFiles } from './local-files.js';

/** Writes the parts of a download beside the store. A failure costs the copy, and never the download. */
export interface FileCopy {
  write(index: number, part: Bytes): Promise<void>;
  /** Keeps the file if `isWhole`. Only the first call counts. */
  end(isWhole: boolean): Promise<void>;
}

/** The attachments that the history keeps, encrypted as they were on the Relay. */
export class KeptFiles {
  readonly #copies = new Map<string, FileCopy>();

  constructor(
    private readonly deps: Uses<'store' | 'events' | 'report'>,
    private readonly local: LocalFiles,
  ) {
    deps.events.inCommit.filesReleased.listen((tx, ids) => {
      tx.afterCommit(() => {
        for (const id of ids) void this.#copies.get(id)?.end(false);
        local.removeUnneeded(ids.filter((id) => !this.#copies.has(id))).catch(deps.report);
      });
    });
  }

  /** Undefined if the file is not kept. */
  part(file: Pointer, index: number): Promise<Bytes> | undefined {
    return this.deps.store.read().keptFiles.has(file.id) ? this.local.part(file, index) : undefined;
  }

  /** Undefined if the history has no use for the file, or is getting it already. */
  copy({ id, size }: Pointer): FileCopy | undefined {
    const { store, report } = this.deps;
    const { keptFiles } = store.read();
    if (this.#copies.has(id) || !keptFiles.isNamed(id) || keptFiles.has(id)) return undefined;
    const layout = layoutOf(paddedSize(size));
    const inTurn = inTurns();
    let writer: Promise<FileWriter> | undefined;
    let ended: Promise<void> | undefined;

    const close = async (isWhole: boolean): Promise<void> => {
      const file = await writer;
      try {
        if (isWhole) await file?.sync();
      } finally {
        await file?.close();
      }
      if (isWhole) await store.write((tx) => tx.keptFiles.add(id));
    };
    const end = (isWhole: boolean): Promise<void> =>
      (ended ??= inTurn(() => close(isWhole))
        .finally(() => this.local.removeUnneeded([id]))
        .catch(report)
        .finally(() => this.#copies.delete(id)));
    const write = async (index: number, part: Bytes): Promise<void> => {
      if (ended === undefined) await (await (writer ??= this.local.create(id))).write(layout.offsetOf(index), part);
    };

    const copy: FileCopy = {
      end,
      write: (index, part) =>
        inTurn(() => write(index, part)).catch((error: unknown) => {
          report(error);
          return end(false);
        }),
    };
    this.#copies.set(id, copy);
    return copy;
  }
}
