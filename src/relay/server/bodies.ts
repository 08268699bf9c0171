import type { IncomingMessage } from 'node:http';
import { SECOND_MS } from '../../core/durations.js';
import { SealstreamError } from '../../core/errors.js';
import { requestTooLarge } from '../responses.js';

/** What all the bodies that are still arriving may hold together. */
const ARRIVING_BYTES = 256 * 1024 * 1024;

const busy = (): SealstreamError =>
  new SealstreamError('RELAY_UNAVAILABLE', 'The Relay is too busy', { retryable: true, retryAfterMs: SECOND_MS });

/** Reads request bodies, each within its own limit and all within one budget. */
export function bodyReader(): (request: IncomingMessage, maxBytes: number) => Promise<string> {
  let arrivingBytes = 0;
  return (request, maxBytes) =>
    new Promise((resolve, reject) => {
      const chunks: Buffer[] = [];
      let bytes = 0;
      const settle = (error?: SealstreamError): void => {
        request.off('data', take).off('end', settle).off('close', cutShort);
        arrivingBytes -= bytes;
        if (error) reject(error);
        else resolve(Buffer.concat(chunks).toString());
      };
      const cutShort = (): void => settle(new SealstreamError('INVALID_REQUEST', 'The request was cut short'));
      const take = (chunk: Buffer): void => {
        chunks.push(chunk);
        bytes += chunk.length;
        arrivingBytes += chunk.length;
        if (bytes > maxBytes) settle(requestTooLarge(maxBytes));
        else if (arrivingBytes > ARRIVING_BYTES) settle(busy());
      };
      if (request.destroyed) cutShort();
      else request.on('data', take).on('end', settle).on('close', cutShort);
    });
}
