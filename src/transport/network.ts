import type { Observable } from 'rxjs';
import type { Bytes } from '../core/bytes.js';
import { BYTES_TYPE } from '../wire/attachments.js';

export interface HttpRequest {
  readonly method: 'GET' | 'POST';
  readonly url: string;
  /** With lower-case names. */
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: string | Bytes;
  /** It must share no connection with a request that is not. */
  readonly sealed: boolean;
}

export interface HttpResponse {
  readonly status: number;
  readonly retryAfter?: string;
  readonly body: string;
  /** In place of `body`, which is then empty, if the request's `accept` and the response's type both say bytes. */
  readonly bytes?: Bytes;
}

const decoder = new TextDecoder();

/** The body of a response, as {@link HttpResponse} has it. */
export function bodyOf(request: HttpRequest, type: unknown, bytes: Bytes): Pick<HttpResponse, 'body' | 'bytes'> {
  return type === BYTES_TYPE && request.headers.accept === BYTES_TYPE
    ? { body: '', bytes }
    : { body: decoder.decode(bytes) };
}

const NO_CONNECTION = ['ECONNREFUSED', 'ENETUNREACH', 'ENOTFOUND', 'EAI_AGAIN', 'UND_ERR_CONNECT_TIMEOUT'];

/** Whether a request failed before it had a connection, so that no byte of it has left. */
export function neverConnected(error: unknown): boolean {
  const { code, cause } = (error ?? {}) as { code?: string; cause?: unknown };
  return NO_CONNECTION.includes(code ?? '') || (cause !== undefined && neverConnected(cause));
}

export type SocketEvent =
  | { readonly type: 'opened'; readonly send: (text: string) => void }
  /** Frames that arrived together, in order. A binary frame shows as undefined. */
  | { readonly type: 'received'; readonly frames: readonly (string | undefined)[] }
  /** The last event, also when the socket never opened. `status` is that of a refused handshake, where known. */
  | {
      readonly type: 'closed';
      readonly code: number;
      readonly status?: number;
      readonly retryAfter?: string;
      /** It never opened, and the platform does not say whether the handshake was refused. */
      readonly maybeRefused?: boolean;
    };

/** All the I/O of a client: fetch and WebSocket, undici and ws, or a network of the test harness. */
export interface Network {
  /** In a browser, the origin from which the requests come. */
  readonly origin?: string;
  /** Cold. Emits one whole response, follows no redirect, and aborts when unsubscribed. */
  request(request: HttpRequest): Observable<HttpResponse>;
  /** Cold, and never errors. Unsubscribing drops the socket, once what was sent has been handed to the system. */
  connect(url: string, protocols: readonly string[]): Observable<SocketEvent>;
  /** Drops idle connections. A later request opens new ones. */
  release(): void;
}
