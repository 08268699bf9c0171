import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';

/** A part stays in memory until its reader has taken it, so together they hold 256 MiB at most. */
const OPEN_DOWNLOADS = 256;

/** Tells whether there is room to answer one more download. A connection has one at a time, as no client pipelines. */
export function downloadGate(
  capacity = OPEN_DOWNLOADS,
): (request: IncomingMessage, response: ServerResponse) => boolean {
  const open = new Set<Socket>();
  return ({ socket }, response) => {
    if (open.size >= capacity || open.has(socket) || socket.destroyed) return false;
    const release = (): void => {
      open.delete(socket);
      socket.off('close', release);
    };
    open.add(socket);
    socket.once('close', release);
    response.once('finish', release);
    return true;
  };
}
