import type { Bytes } from './bytes.js';

let closedPort: MessagePort | undefined;

/**
 * Frees bytes that nothing will read again, by transferring them to a closed port. Left to the garbage collector, the
 * parts of an attachment cause a full collection every few megabytes.
 */
export function free(...buffers: readonly Bytes[]): void {
  if (!closedPort) (closedPort = new MessageChannel().port1).close();
  const unshared = buffers.filter(({ length, buffer }) => length > 0 && length === buffer.byteLength);
  closedPort.postMessage(
    undefined,
    unshared.map(({ buffer }) => buffer),
  );
}
