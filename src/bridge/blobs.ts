import * as t from 'io-ts';
import { filter, firstValueFrom, Observable } from 'rxjs';
import type { FileSource } from '../core/blobs.js';
import { integer, shape } from '../wire/codec.js';
import type { BlobRange, BlobRead, FollowUp, Request } from './frames.js';
import { BLOB, isBytes } from './json.js';

// A Blob stays in the page, and the host asks for one range after another. That takes no memory, and works on every
// link: a socket cannot carry a Blob, and neither can the ports of Electron or of Node, for a file on disk.

const described = shape({ [BLOB]: integer(0), size: integer(0), type: t.string }, { name: t.string });

/** The host's side: puts a file that is read through `ask` in the place of each Blob among a request's arguments. */
export function withRemoteBlobs(
  request: Request,
  followUps$: Observable<FollowUp>,
  ask: (read: BlobRead) => void,
): Request {
  let turns = 0;

  async function read(blob: number, start: number, end: number): Promise<ArrayBuffer> {
    const turn = turns++;
    const answer = firstValueFrom(
      followUps$.pipe(filter((frame): frame is BlobRange => frame.type === 'range' && frame.turn === turn)),
    );
    ask({ type: 'read', id: request.id, turn, blob, start, end });
    const { value } = await answer;
    if (value) return new Uint8Array(value).buffer;
    throw new Error('The page could not read its Blob');
  }

  function restore(value: unknown): unknown {
    if (Array.isArray(value)) return value.map(restore);
    if (typeof value !== 'object' || value === null || isBytes(value)) return value;
    if (!described.is(value))
      return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, restore(field)]));
    const { [BLOB]: blob, size, type, name } = value;
    return {
      size,
      type,
      name,
      slice: (start, end) => ({ arrayBuffer: () => read(blob, start, end) }),
    } satisfies FileSource;
  }

  return { ...request, args: request.args.map(restore) };
}

/** The page's side. It never rejects. */
export async function readRange(
  blobs: readonly FileSource[],
  { id, turn, blob, start, end }: BlobRead,
): Promise<BlobRange> {
  const read = async (): Promise<Uint8Array> => new Uint8Array(await blobs[blob]!.slice(start, end).arrayBuffer());
  return { type: 'range', id, turn, value: await read().catch(() => undefined) };
}
