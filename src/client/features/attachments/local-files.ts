import type { FileSource } from '../../../core/blobs.js';
import type { Bytes } from '../../../core/bytes.js';
import { SealstreamError } from '../../../core/errors.js';
import { free } from '../../../core/free.js';
import { FileCipher, newFileSecrets, type Pointer } from '../../../protocol/attachments.js';
import type { FileWriter } from '../../../store/files.js';
import type { SentFile } from '../../../store/sends.js';
import { attachmentId, BYTES_TYPE, HASH_BYTES, layoutOf, paddedSize } from '../../../wire/attachments.js';
import { inParallel } from '../../concurrency.js';
import type { Uses } from '../../core.js';
import { PARTS_IN_FLIGHT } from '../../limits.js';
import { UPLOADS } from '../messages/draft.js';

/** The encrypted files beside the store, from their writing until neither a send nor the history needs them. */
export class LocalFiles {
  readonly #swept: Promise<unknown>;
  #removals: Promise<unknown> = Promise.resolve();

  constructor(private readonly deps: Uses<'runtime' | 'store' | 'files' | 'report'>) {
    this.#swept = this.#sweep().catch(deps.report);
  }

  /** Resolves when all that was to be removed is gone. */
  get removed(): Promise<unknown> {
    return this.#removals;
  }

  async create(id: string): Promise<FileWriter> {
    await this.#swept;
    return this.deps.files.create(id);
  }

  /** Encrypts a file, and resolves once it is on disk. After a failure nothing of it is left. */
  async add(source: FileSource, signal: AbortSignal): Promise<Pointer> {
    const { size, type, name } = source;
    const { id, key } = newFileSecrets();
    try {
      const writer = await this.create(id);
      const digest = await this.#encrypt(source, new FileCipher({ key, size }), writer, signal).finally(() =>
        writer.close(),
      );
      return { id, size, contentType: type || BYTES_TYPE, ...(name && { name }), key, digest };
    } catch (error) {
      await this.remove([{ id }]);
      throw error;
    }
  }

  async part({ id, size }: SentFile, index: number): Promise<Bytes> {
    const layout = layoutOf(paddedSize(size));
    const bytes = await this.deps.files.read(id, layout.offsetOf(index), layout.partBytes(index));
    if (bytes) return bytes;
    throw new SealstreamError(
      'ATTACHMENT_UNREADABLE',
      "An attachment's encrypted copy is missing from beside the store",
    );
  }

  /** It never rejects. */
  remove(files: readonly Pick<SentFile, 'id'>[]): Promise<unknown> {
    const removals = files.map(({ id }) => this.deps.files.remove(id).catch(this.deps.report));
    return (this.#removals = Promise.all([this.#removals, ...removals]).then(() => undefined));
  }

  async removeUnneeded(ids: readonly string[]): Promise<void> {
    const { jobs, sends, keptFiles } = this.deps.store.read();
    const uploading = new Set(
      jobs.serialsIn(UPLOADS).flatMap((serial) => sends.get(serial)?.files?.map(({ id }) => id) ?? []),
    );
    await this.remove(ids.filter((id) => !uploading.has(id) && !keptFiles.has(id)).map((id) => ({ id })));
  }

  async #encrypt(source: FileSource, cipher: FileCipher, writer: FileWriter, signal: AbortSignal): Promise<string> {
    const { hold } = this.deps.runtime;
    const { layout } = cipher;
    const { lastPart, contentBytes } = layout;
    const hashes = new Uint8Array(lastPart * HASH_BYTES);
    await inParallel(lastPart, PARTS_IN_FLIGHT, async (index) => {
      signal.throwIfAborted();
      const content = await hold(readContent(source, index * contentBytes, contentBytes));
      const { part, hash } = await hold(cipher.encryptPart(index, content));
      hashes.set(hash, index * HASH_BYTES);
      await writer.write(layout.offsetOf(index), part);
      free(content, part);
    });
    const { part, digest } = await hold(cipher.encryptHashes(hashes));
    await writer.write(layout.offsetOf(lastPart), part);
    await writer.sync();
    return digest;
  }

  /** A crash leaves files whose send was never stored, or is over, and parts of downloads. */
  async #sweep(): Promise<void> {
    const ids = (await this.deps.files.list()).filter((name) => attachmentId.is(name));
    if (ids.length === 0) return;
    await this.removeUnneeded(ids);
  }
}

async function readContent(source: FileSource, start: number, maxBytes: number): Promise<Bytes> {
  const end = Math.min(start + maxBytes, source.size);
  if (start >= end) return new Uint8Array();
  let cause: unknown;
  try {
    const content = await source.slice(start, end).arrayBuffer();
    if (content.byteLength === end - start) return new Uint8Array(content);
  } catch (error) {
    cause = error;
  }
  const message = 'An attachment could not be read: its file has changed or gone since it was opened. Nothing was sent';
  throw new SealstreamError('ATTACHMENT_UNREADABLE', message, { cause });
}
