import type { IncomingMessage } from 'node:http';
import type { Bytes } from '../../core/bytes.js';
import { SealstreamError } from '../../core/errors.js';
import { free } from '../../core/free.js';
import { busy, requestTooLarge } from '../responses.js';

/** What all the bodies that are still arriving, or waiting to be parsed, may hold together. Small ones pass even then. */
const BUFFERED_BYTES = 256 * 1024 * 1024;
/** Buffers lie outside the heap, but what is parsed from them stays on it until the request is answered. */
const PARSED_BYTES = 24 * 1024 * 1024;
const SMALL_BYTES = 64 * 1024;
/** Chunks are joined as they come, since a body sent a byte at a time would cost a hundred times its size. */
const CHUNKS_PER_BLOCK = 256;

/** `count` is told the size of each chunk, and gives the bytes that all requests hold. */
function receive(request: IncomingMessage, maxBytes: number, count: (bytes: number) => number): Promise<Bytes[]> {
  return new Promise((resolve, reject) => {
    const blocks: Bytes[] = [];
    const chunks: Bytes[] = [];
    let bytes = 0;
    const settle = (error?: SealstreamError): void => {
      request.off('data', take).off('end', settle).off('close', cutShort);
      if (error) reject(error);
      else resolve([...blocks, ...chunks]);
    };
    const cutShort = (): void => settle(new SealstreamError('INVALID_REQUEST', 'The request was cut short'));
    const take = (chunk: Bytes): void => {
      if (chunks.push(chunk) === CHUNKS_PER_BLOCK) blocks.push(Buffer.concat(chunks.splice(0)));
      bytes += chunk.length;
      const allBytes = count(chunk.length);
      if (bytes > maxBytes) settle(requestTooLarge(maxBytes));
      else if (allBytes > BUFFERED_BYTES && bytes > SMALL_BYTES) settle(busy());
    };
    if (request.destroyed) cutShort();
    else request.on('data', take).on('end', settle).on('close', cutShort);
  });
}

/** Lets claims in, first come, first served, while they fit. One that is larger than the capacity goes in alone. */
function budget(capacity: number): (size: number, released: Promise<unknown>) => Promise<void> {
  const waiting: { size: number; enter(): void }[] = [];
  let used = 0;

  function admit(): void {
    for (let next; (next = waiting[0]) && (used === 0 || used + next.size <= capacity);) {
      used += next.size;
      waiting.shift()?.enter();
    }
  }

  return async (size, released) => {
    await new Promise<void>((enter) => (waiting.push({ size, enter }), admit()));
    void released.then(() => ((used -= size), admit()));
  };
}

/** Reads request bodies, each within its own limit and all within one budget, which a body takes until `answered`. */
export function bodyReader<Body>(
  join: (chunks: Bytes[], answered: Promise<unknown>) => Body,
): (request: IncomingMessage, maxBytes: number, answered: Promise<unknown>) => Promise<Body> {
  const claimHeap = budget(PARSED_BYTES);
  let bufferedBytes = 0;
  return async (request, maxBytes, answered) => {
    let bytes = 0;
    try {
      const chunks = await receive(request, maxBytes, (more) => ((bytes += more), (bufferedBytes += more)));
      if (bytes > SMALL_BYTES) await claimHeap(bytes, answered);
      return join(chunks, answered);
    } finally {
      bufferedBytes -= bytes;
    }
  };
}

export const asText = (chunks: Bytes[]): string => Buffer.concat(chunks).toString();

/** The bytes last until the request is answered. */
export function asBytes(chunks: Bytes[], answered: Promise<unknown>): Bytes {
  const body = Buffer.concat(chunks);
  free(...chunks);
  void answered.then(() => free(body));
  return body;
}
