import { firstValueFrom, merge, Observable, takeUntil } from 'rxjs';
import { aborted, failOnAbort } from '../../../core/abort.js';
import type { Bytes } from '../../../core/bytes.js';
import { free } from '../../../core/free.js';
import { FileCipher, type Pointer } from '../../../protocol/attachments.js';
import { layoutOf, paddedSize } from '../../../wire/attachments.js';
import type { Attachment, Attachments } from '../../api.js';
import { DOWNLOAD_TRIES, PARTS_IN_FLIGHT } from '../../limits.js';
import { readDownload } from './input.js';
import { type FileCopy, KeptFiles } from './kept-files.js';
import { attachmentCalls, type TransferDeps } from './requests.js';

type Options = NonNullable<Parameters<Attachments['download']>[1]>;

/** The parts of a file from `first` on, decrypted and verified. A few are fetched ahead of the one that is asked for. */
async function openParts(
  deps: TransferDeps,
  kept: KeptFiles,
  copy: FileCopy | undefined,
  file: Pointer,
  first: number,
  stopped$: Observable<never>,
): Promise<AsyncGenerator<Bytes, void>> {
  const { hold } = deps.runtime;
  const cipher = new FileCipher(file);

  async function fetchPart(index: number): Promise<Bytes> {
    const relay = attachmentCalls(deps.relay);
    const part$ = deps.request(DOWNLOAD_TRIES, (signal) =>
      relay.download({ attachmentId: file.id, index }, { signal }),
    );
    const part = await firstValueFrom(part$.pipe(takeUntil(stopped$)));
    return part as Bytes;
  }

  /** The history's copy comes first. Where that is damaged, the Relay may still have the part. */
  function read(index: number, decrypt: (part: Bytes) => Promise<Bytes>): Promise<Bytes> {
    async function fromRelay(): Promise<Bytes> {
      const part = await fetchPart(index);
      const content = await decrypt(part);
      await copy?.write(index, part);
      return (free(part), content);
    }
    const local = kept.part(file, index)?.then((part) => decrypt(part).finally(() => free(part)));
    return local?.catch(fromRelay) ?? fromRelay();
  }

  const hashes = read(cipher.layout.lastPart, (part) => hold(cipher.decryptHashes(part, file.digest)));
  const ahead: Promise<Bytes>[] = [];
  let next = first;

  function fetchAhead(count: number): void {
    while (ahead.length < count && next < cipher.layout.lastPart) {
      const index = next++;
      const content = read(index, (part) => hashes.then((list) => hold(cipher.decryptPart(index, part, list))));
      // Its failure counts only when its turn comes.
      content.catch(() => undefined);
      ahead.push(content);
    }
  }

  async function* inOrder(): AsyncGenerator<Bytes, void> {
    for (let content; (content = ahead.shift());) {
      fetchAhead(PARTS_IN_FLIGHT);
      yield await content;
    }
  }

  fetchAhead(1);
  await hashes;
  return inOrder();
}

export async function download(
  deps: TransferDeps,
  kept: KeptFiles,
  attachment: Attachment,
  options: Options = {},
): Promise<ReadableStream<Uint8Array>> {
  const file = readDownload(attachment, options);
  const { id, size } = file;
  const { signal, offset = 0 } = options;
  const call = deps.call();
  const ended = new AbortController();
  const aborting = signal && aborted(signal).subscribe(() => ended.abort(signal.reason));
  const end = (): void => (aborting?.unsubscribe(), ended.abort());
  const failing = (error: unknown): never => {
    end();
    throw error;
  };
  const tell = (bytes: number): void => deps.transfers$.next({ id, direction: 'down', bytes, size });

  const { contentBytes } = layoutOf(paddedSize(size));
  const first = Math.floor(offset / contentBytes);
  const stopped$ = merge(failOnAbort(call.signal), failOnAbort(ended.signal));
  const copy = first === 0 ? kept.copy(file) : undefined;
  if (copy) stopped$.subscribe({ error: () => void copy.end(false) });
  const parts = await openParts(deps, kept, copy, file, first, stopped$).catch(failing);
  let position = first * contentBytes;
  tell(offset);

  /** Parts that hold only padding are fetched too, or the Relay would learn the true size. */
  async function pull(stream: ReadableStreamDefaultController<Uint8Array>): Promise<void> {
    call.signal.throwIfAborted();
    for (let part = await parts.next(); !part.done; part = await parts.next()) {
      const chunk = part.value.subarray(Math.max(0, offset - position), Math.max(0, size - position));
      position += part.value.length;
      if (chunk.length === 0) continue;
      stream.enqueue(chunk);
      return tell(Math.min(position, size));
    }
    await copy?.end(true);
    stream.close();
    end();
  }

  return new ReadableStream<Uint8Array>(
    {
      start: (stream) => void aborted(ended.signal).subscribe(() => signal?.aborted && stream.error(signal.reason)),
      pull: (stream) => pull(stream).catch(failing),
      cancel: end,
    },
    { highWaterMark: 0 },
  );
}
