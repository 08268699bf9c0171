import type { Bytes } from './bytes.js';

/** Fewer are not worth it, and may lie in a pool. */
const MIN_BYTES = 16 * 1024;

let closedPort: MessagePort | undefined;

/**
 * Frees bytes that nothing will read again, by transferring them to a closed port. Left to the garbage collector, the
 * parts of an attachment cause a full collection every few megabytes.
 */
export function free(...buffers: readonly Bytes[]): void {
  if (!closedPort) (closedPort = new MessageChannel().port1).close();
  const unshared = buffers.filter(({ length, buffer }) => length >= MIN_BYTES && length === buffer.byteLength);
  closedPort.postMessage(
    undefined,
    unshared.map(({ buffer }) => buffer),
  );
}
