import { setMaxListeners } from 'node:events';
import { fromEvent, Observable, takeUntil, timer } from 'rxjs';
import { Agent } from 'undici';
import { WebSocket } from 'ws';
import { FRAME_BYTES, RESPONSE_BYTES } from '../wire/limits.js';
import { abortable } from './abortable.js';
import { SOCKET_FLUSH_MS } from './limits.js';
import type { HttpRequest, HttpResponse, Network, SocketEvent } from './network.js';
import { responseTooLarge } from './responses.js';
import { ABNORMAL_CLOSURE, NORMAL_CLOSURE, socketListener } from './socket-events.js';

/** undici and ws. Sealed requests have connections, and TLS sessions, of their own. */
export function nodeNetwork(): Network {
  let pools: { identified?: Pool; sealed?: Pool } = {};

  return {
    request: (request) =>
      abortable((signal) => (pools[request.sealed ? 'sealed' : 'identified'] ??= pool()).exchange(request, signal)),
    connect,
    release() {
      pools.identified?.release();
      pools.sealed?.release();
      pools = {};
    },
  };
}

interface Pool {
  exchange(request: HttpRequest, signal: AbortSignal): Promise<HttpResponse>;
  /** Drops every connection, as soon as no request is using one. */
  release(): void;
}

/** undici keeps the process alive only for a connection that has a request, or is still being made. */
function pool(): Pool {
  const connections = new AbortController();
  setMaxListeners(0, connections.signal);
  const agent = new Agent({ connect: { signal: connections.signal } });
  const running = new Set<AbortSignal>();
  let released = false;

  function dropIfDone(): void {
    if (!released || running.size > 0 || connections.signal.aborted) return;
    agent.destroy(() => undefined);
    // Aborting a request leaves its half-made connection to time out. This ends it.
    connections.abort();
  }

  return {
    exchange(request, signal) {
      const settled = (): void => void (running.delete(signal) && dropIfDone());
      running.add(signal);
      signal.addEventListener('abort', settled);
      return exchange(agent, request, signal).finally(settled);
    },
    release() {
      released = true;
      dropIfDone();
    },
  };
}

async function exchange(agent: Agent, request: HttpRequest, signal: AbortSignal): Promise<HttpResponse> {
  const { method, headers, body } = request;
  const { origin, pathname: path } = new URL(request.url);
  const response = await agent.request({ origin, path, method, headers, body, signal });

  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of response.body as AsyncIterable<Buffer>) {
    bytes += chunk.length;
    if (bytes > RESPONSE_BYTES) throw responseTooLarge();
    chunks.push(chunk);
  }
  const retryAfter = response.headers['retry-after']?.toString();
  return { status: response.statusCode, retryAfter, body: Buffer.concat(chunks, bytes).toString() };
}

function connect(url: string, protocols: readonly string[]): Observable<SocketEvent> {
  return new Observable((subscriber) => {
    const { received, closed } = socketListener(subscriber, setImmediate);
    const socket = new WebSocket(url, [...protocols], { maxPayload: FRAME_BYTES, perMessageDeflate: false })
      .on('open', () => subscriber.next({ type: 'opened', send: (text) => socket.send(text) }))
      .on('message', (data: Buffer, isBinary) => received(isBinary ? undefined : data.toString()))
      .on('unexpected-response', (_request, { statusCode, headers }) =>
        closed({ code: ABNORMAL_CLOSURE, status: statusCode, retryAfter: headers['retry-after'] }),
      )
      .on('close', (code) => closed({ code }))
      .on('error', (error: NodeJS.ErrnoException) => {
        // ws refuses an oversized or ill-encoded frame itself.
        if (error.code?.startsWith('WS_ERR_')) received(undefined);
        closed({ code: ABNORMAL_CLOSURE });
      });
    return () => drop(socket);
  });
}

/** Says goodbye but waits for no reply, since a graceful close can take 30 s. */
function drop(socket: WebSocket): void {
  if (socket.readyState === WebSocket.OPEN) socket.close(NORMAL_CLOSURE);
  if (socket.bufferedAmount === 0 || socket.readyState === WebSocket.CLOSED) return socket.terminate();
  timer(SOCKET_FLUSH_MS)
    .pipe(takeUntil(fromEvent(socket, 'close')))
    .subscribe(() => socket.terminate());
}
