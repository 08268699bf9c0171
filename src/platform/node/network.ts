import type { ClientRequestArgs } from 'node:http';
import { defer, finalize, fromEvent, Observable, takeUntil, timer } from 'rxjs';
import type { Dispatcher } from 'undici';
import Agent from 'undici/lib/dispatcher/agent.js';
import { WebSocket } from 'ws';
import { free } from '../../core/free.js';
import { SOCKET_FLUSH_MS } from '../../transport/limits.js';
import {
  bodyOf,
  type HttpRequest,
  type HttpResponse,
  type Network,
  type SocketEvent,
} from '../../transport/network.js';
import { responseTooLarge } from '../../transport/responses.js';
import { ABNORMAL_CLOSURE, NORMAL_CLOSURE, socketListener } from '../../transport/socket-events.js';
import { FRAME_SEPARATOR, JOINED_FRAMES_HEADER } from '../../wire/frames.js';
import { FRAME_BYTES, RESPONSE_BYTES } from '../../wire/limits.js';
import { destinationOf, type Dialer, dialers, type RouteOptions, USER_AGENT } from './dialer.js';

/** undici and ws. Sealed requests have connections, and TLS sessions, of their own. */
export function nodeNetwork(options: RouteOptions = {}): Network {
  const newDialer = dialers(options);
  let pools: { identified?: Pool; sealed?: Pool } = {};

  return {
    request: (request) =>
      defer(() => (pools[request.sealed ? 'sealed' : 'identified'] ??= pool(newDialer())).exchange(request)),
    connect: (url, protocols) => defer(() => connect(newDialer(), url, protocols)),
    release() {
      pools.identified?.release();
      pools.sealed?.release();
      pools = {};
    },
  };
}

interface Pool {
  exchange(request: HttpRequest): Observable<HttpResponse>;
  /** Drops every connection, as soon as no request is using one. */
  release(): void;
}

/** undici keeps the process alive only for a connection that has a request, or is still being made. */
function pool(dialer: Dialer): Pool {
  const agent = new Agent({
    connect(url, callback) {
      dialer.dial(destinationOf(url)).then(
        (socket) => callback(null, socket),
        (error: Error) => callback(error, null),
      );
    },
  });
  let running = 0;
  let released = false;

  function dropIfDone(): void {
    if (!released || running > 0) return;
    agent.destroy(() => undefined);
    // Aborting a request leaves its half-made connection to time out. This ends it.
    dialer.hangUp();
  }

  return {
    exchange(request) {
      running++;
      return exchange(agent, request).pipe(finalize(() => (running--, dropIfDone())));
    },
    release() {
      released = true;
      dropIfDone();
    },
  };
}

/** On undici's callbacks, which spares each request a stream and an abort signal. */
function exchange(agent: Agent, request: HttpRequest): Observable<HttpResponse> {
  const { url, method, headers, body } = request;
  return new Observable((subscriber) => {
    const { origin, pathname: path } = new URL(url);
    const chunks: Buffer<ArrayBuffer>[] = [];
    let bytes = 0;
    let head: Omit<HttpResponse, 'body'> = { status: 0 };
    let type: unknown;
    let running: Dispatcher.DispatchController | undefined;
    const abort = (): void => running?.abort(new Error('The request was called off'));

    agent.dispatch(
      { origin, path, method, headers: { 'user-agent': USER_AGENT, ...headers }, body },
      {
        onRequestStart(controller) {
          running = controller;
          if (subscriber.closed) abort();
        },
        onResponseStart(_, status, answered) {
          head = { status, retryAfter: answered['retry-after']?.toString() };
          type = answered['content-type'];
        },
        onResponseData(_, chunk) {
          chunks.push(chunk as Buffer<ArrayBuffer>);
          if ((bytes += chunk.length) > RESPONSE_BYTES) subscriber.error(responseTooLarge());
        },
        onResponseEnd() {
          running = undefined;
          // What follows a response may be long, and must not run inside undici's parser.
          queueMicrotask(() => {
            const response = { ...head, ...bodyOf(request, type, Buffer.concat(chunks, bytes)) };
            if (response.bytes) free(...chunks);
            subscriber.next(response);
            subscriber.complete();
          });
        },
        onResponseError(_, error) {
          running = undefined;
          queueMicrotask(() => subscriber.error(error));
        },
      },
    );
    return abort;
  });
}

function connect(dialer: Dialer, url: string, protocols: readonly string[]): Observable<SocketEvent> {
  return new Observable((subscriber) => {
    const { received, closed } = socketListener(subscriber, setImmediate);
    const createConnection: ClientRequestArgs['createConnection'] = (_, done) => {
      dialer.dial(destinationOf(new URL(url))).then(
        (connection) => done(null, connection),
        (error: Error) => done(error, undefined as never),
      );
      return undefined;
    };
    const options = { createConnection, maxPayload: FRAME_BYTES, perMessageDeflate: false };
    const headers = { 'user-agent': USER_AGENT, [JOINED_FRAMES_HEADER]: '1' };
    const socket = new WebSocket(url, [...protocols], { ...options, headers })
      .on('open', () => subscriber.next({ type: 'opened', send: (text) => socket.send(text) }))
      .on('message', (data: Buffer, isBinary) =>
        isBinary ? received(undefined) : data.toString().split(FRAME_SEPARATOR).forEach(received),
      )
      .on('unexpected-response', (_request, { statusCode, headers }) =>
        closed({ code: ABNORMAL_CLOSURE, status: statusCode, retryAfter: headers['retry-after'] }),
      )
      .on('close', (code) => closed({ code }))
      .on('error', (error: NodeJS.ErrnoException) => {
        // ws refuses an oversized or ill-encoded frame itself.
        if (error.code?.startsWith('WS_ERR_')) received(undefined);
        closed({ code: ABNORMAL_CLOSURE });
      });
    return () => {
      const isHalfMade = socket.readyState === WebSocket.CONNECTING;
      drop(socket);
      if (isHalfMade) dialer.hangUp();
    };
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
