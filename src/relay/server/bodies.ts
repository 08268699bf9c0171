import type { IncomingMessage } from 'node:http';
import { SECOND_MS } from '../../core/durations.js';
import { SealstreamError } from '../../core/errors.js';
import { requestTooLarge } from '../responses.js';

/** What all the bodies that are still arriving may hold together. Small ones pass even then. */
const ARRIVING_BYTES = 256 * 1024 * 1024;
const SMALL_BYTES = 64 * 1024;
/** Chunks are joined as they come, since a body sent a byte at a time would cost a hundred times its size. */
const CHUNKS_PER_BLOCK = 256;

const busy = (): SealstreamError =>
  new SealstreamError('RELAY_UNAVAILABLE', 'The Relay is too busy', { retryable: true, retryAfterMs: SECOND_MS });

/** Reads request bodies, each within its own limit and all within one budget. */
export function bodyReader(): (request: IncomingMessage, maxBytes: number) => Promise<string> {
  let arrivingBytes = 0;
  return (request, maxBytes) =>
    new Promise((resolve, reject) => {
      const blocks: Buffer[] = [];
      const chunks: Buffer[] = [];
      let bytes = 0;
      const settle = (error?: SealstreamError): void => {
        request.off('data', take).off('end', settle).off('close', cutShort);
        arrivingBytes -= bytes;
        if (error) reject(error);
        else resolve(Buffer.concat([...blocks, ...chunks]).toString());
      };
      const cutShort = (): void => settle(new SealstreamError('INVALID_REQUEST', 'The request was cut short'));
      const take = (chunk: Buffer): void => {
        if (chunks.push(chunk) === CHUNKS_PER_BLOCK) blocks.push(Buffer.concat(chunks.splice(0)));
        bytes += chunk.length;
        arrivingBytes += chunk.length;
        if (bytes > maxBytes) settle(requestTooLarge(maxBytes));
        else if (arrivingBytes > ARRIVING_BYTES && bytes > SMALL_BYTES) settle(busy());
      };
      if (request.destroyed) cutShort();
      else request.on('data', take).on('end', settle).on('close', cutShort);
    });
}
