import { firstValueFrom, merge, Observable, takeUntil } from 'rxjs';
import { aborted, failOnAbort } from '../../../core/abort.js';
import type { Bytes } from '../../../core/bytes.js';
import { free } from '../../../core/free.js';
import { FileCipher, type Pointer } from '../../../protocol/attachments.js';
import { layoutOf, paddedSize } from '../../../wire/attachments.js';
import type { Attachment, Attachments } from '../../api.js';
import { DOWNLOAD_TRIES, PARTS_IN_FLIGHT } from '../../limits.js';
import { readDownload } from './input.js';
import { attachmentCalls, type TransferDeps } from './requests.js';

type Options = NonNullable<Parameters<Attachments['download']>[1]>;

/** The parts of a file from `first` on, decrypted and verified. A few are fetched ahead of the one that is asked for. */
async function openParts(
  deps: TransferDeps,
  file: Pointer,
  first: number,
  stopped$: Observable<never>,
): Promise<AsyncGenerator<Bytes, void>> {
  const { hold } = deps.runtime;
  const relay = attachmentCalls(deps.relay);
  const cipher = new FileCipher(file);

  async function fetchPart(index: number): Promise<Bytes> {
    const part$ = deps.request(DOWNLOAD_TRIES, (signal) =>
      relay.download({ attachmentId: file.id, index }, { signal }),
    );
    const part = await firstValueFrom(part$.pipe(takeUntil(stopped$)));
    return part as Bytes;
  }

  const hashes = fetchPart(cipher.layout.lastPart).then((part) => hold(cipher.decryptHashes(part, file.digest)));
  const ahead: Promise<Bytes>[] = [];
  let next = first;

  function fetchAhead(count: number): void {
    while (ahead.length < count && next < cipher.layout.lastPart) {
      const index = next++;
      const content = Promise.all([fetchPart(index), hashes]).then(([part, list]) =>
        hold(cipher.decryptPart(index, part, list)).finally(() => free(part)),
      );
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
  const parts = await openParts(deps, file, first, merge(failOnAbort(call.signal), failOnAbort(ended.signal))).catch(
    failing,
  );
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
