import { ChildProcess } from 'node:child_process';
import { Socket } from 'node:net';

/** How long to listen for the rest of an answer. A handler that has not finished is likely to be waiting for it. */
const LINGER_MS = 20;
const LINGER_FOR_HANDLER_MS = 1000;

interface Peer {
  /** Whether we have asked, and it has not answered. */
  readonly owesAnswer: () => boolean;
  readonly forget: () => void;
  owingSince?: number;
}

export interface RealPeers {
  /** Whether a socket or a child process may be about to answer. */
  readonly areBusy: (handlerIsRunning: boolean) => boolean;
  readonly forgetAll: () => void;
}

/** A query on a pooled connection creates no async resource, so the open handles are the only place where it shows. */
function openHandles(): unknown[] {
  return (process as { _getActiveHandles?(): unknown[] })._getActiveHandles?.() ?? [];
}

function isOutgoing(handle: unknown): handle is Socket {
  if (!(handle instanceof Socket)) return false;
  const { server, fd } = handle as { server?: unknown; fd?: number };
  return !server && fd === undefined;
}

/** Follows sockets and child processes. One that owes an answer for longer than `patienceMs` is taken to hang. */
export function realPeers(patienceMs: number): RealPeers {
  const peers = new Map<unknown, Peer>();
  let heardAt = -Infinity;

  function followSocket(socket: Socket, isOld: boolean): Peer {
    // A new connection owes an answer before anything is written: some servers speak first.
    let answeredBytes = isOld ? socket.bytesWritten : -1;
    const heard = (): void => {
      if (peer.owesAnswer() || performance.now() - heardAt < LINGER_FOR_HANDLER_MS) heardAt = performance.now();
      answeredBytes = socket.bytesWritten;
      peer.owingSince = undefined;
    };
    const peer: Peer = {
      owesAnswer: () => socket.readable && socket.bytesWritten > answeredBytes,
      forget: () => socket.off('data', heard),
    };
    // Unlike `on`, this does not set the stream flowing.
    socket.prependListener('data', heard);
    return peer;
  }

  function survey(isOld: boolean): void {
    const handles = openHandles();
    for (const [handle, peer] of peers) {
      if (handles.includes(handle)) continue;
      if (peer.owingSince !== undefined) heardAt = performance.now();
      peer.forget();
      peers.delete(handle);
    }
    for (const handle of handles) {
      if (peers.has(handle)) continue;
      if (isOutgoing(handle)) peers.set(handle, followSocket(handle, isOld));
      if (handle instanceof ChildProcess) peers.set(handle, { owesAnswer: () => !isOld, forget: () => undefined });
    }
  }

  survey(true);
  return {
    areBusy(handlerIsRunning) {
      survey(false);
      const now = performance.now();
      const owing = [...peers.values()].filter((peer) => peer.owesAnswer());
      for (const peer of owing) peer.owingSince ??= now;
      if (owing.some((peer) => now - peer.owingSince! < patienceMs)) return true;
      return now - heardAt < (handlerIsRunning ? LINGER_FOR_HANDLER_MS : LINGER_MS);
    },
    forgetAll: () => peers.forEach((peer) => peer.forget()),
  };
}
