import { Observable } from 'rxjs';
import type { Bytes } from '../core/bytes.js';
import { RESPONSE_BYTES } from '../wire/limits.js';
import { abortable } from './abortable.js';
import { bodyOf, type HttpRequest, type HttpResponse, type Network } from './network.js';
import { responseTooLarge } from './responses.js';
import { ABNORMAL_CLOSURE, NORMAL_CLOSURE, socketListener } from './socket-events.js';

/** The part of a WebSocket class that the mailbox uses. The browser's fits, and so does that of `ws`. */
export type WebSocketConstructor = new (
  url: string,
  protocols: string[],
) => {
  addEventListener(type: 'open' | 'error', listener: () => void): void;
  addEventListener(type: 'message', listener: (event: { data: unknown }) => void): void;
  addEventListener(type: 'close', listener: (event: { code: number }) => void): void;
  send(text: string): void;
  close(code?: number): void;
};

/** HTTP over `fetch`, which offers no choice of connection: it is not for sealed requests. */
export function fetchRequests(fetch: typeof globalThis.fetch): Network['request'] {
  async function exchange(request: HttpRequest, signal: AbortSignal): Promise<HttpResponse> {
    const { url, method, headers, body } = request;
    const response = await fetch(url, { method, headers, body, signal, redirect: 'manual', credentials: 'omit' });
    const retryAfter = response.headers.get('retry-after') ?? undefined;
    const type = response.headers.get('content-type');
    return { status: response.status, retryAfter, ...bodyOf(request, type, await readBody(response)) };
  }

  return (request) => abortable((signal) => exchange(request, signal));
}

async function readBody(response: Response): Promise<Bytes> {
  const reader = response.body?.getReader();
  if (!reader) return new TextEncoder().encode(await response.text());
  const chunks: Bytes[] = [];
  let size = 0;
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    size += chunk.value.byteLength;
    if (size > RESPONSE_BYTES) throw responseTooLarge();
    chunks.push(chunk.value);
  }
  const bytes = new Uint8Array(size);
  chunks.reduce((at, chunk) => (bytes.set(chunk, at), at + chunk.length), 0);
  return bytes;
}

export function webSockets(WebSocket: WebSocketConstructor): Network['connect'] {
  return (url, protocols) =>
    new Observable((subscriber) => {
      const { received, closed } = socketListener(subscriber, (flush) => queueMicrotask(flush));
      let opened = false;
      try {
        const socket = new WebSocket(url, [...protocols]);
        socket.addEventListener('open', () => {
          opened = true;
          subscriber.next({ type: 'opened', send: (text) => socket.send(text) });
        });
        socket.addEventListener('message', ({ data }) => received(typeof data === 'string' ? data : undefined));
        socket.addEventListener('close', ({ code }) => closed({ code, maybeRefused: !opened }));
        socket.addEventListener('error', () => closed({ code: ABNORMAL_CLOSURE, maybeRefused: !opened }));
        return () => socket.close(NORMAL_CLOSURE);
      } catch {
        // A page's security policy can refuse the constructor. Mail then flows over HTTP.
        return closed({ code: ABNORMAL_CLOSURE });
      }
    });
}
