import { Observable, Subject } from 'rxjs';
import { invalidArgument, SealstreamError } from '../core/errors.js';
import type { Link } from './link.js';

export const SUBPROTOCOL = 'sealstream.bridge';
export const WRONG_SECRET_CODE = 4401;
export const LOOPBACK_NAMES = ['127.0.0.1', 'localhost'];

const MIN_SECRET_LENGTH = 16;
const MAX_SECRET_LENGTH = 256;
const OPEN = 1;

/** What the bridge uses of a WebSocket: the browser's, or that of `ws`. */
export interface Socket {
  readonly readyState: number;
  addEventListener(type: 'open' | 'error', listener: () => void): void;
  addEventListener(type: 'message', listener: (event: { data: unknown }) => void): void;
  addEventListener(type: 'close', listener: (event: { code: number }) => void): void;
  send(text: string): void;
  close(): void;
}

/** A subprotocol is the one header that a page may set, and it stays out of logs and history, unlike a URL. */
export function secretSubprotocol(secret: unknown): string {
  if (typeof secret !== 'string' || secret.length < MIN_SECRET_LENGTH || secret.length > MAX_SECRET_LENGTH) {
    throw invalidArgument(`The bridge's secret must have ${MIN_SECRET_LENGTH} to ${MAX_SECRET_LENGTH} characters`);
  }
  const hex = Array.from(new TextEncoder().encode(secret), (byte) => byte.toString(16).padStart(2, '0'));
  return `sealstream.secret.${hex.join('')}`;
}

export function socketLink(open: () => Socket): Link {
  return new Observable((subscriber) => {
    const socket = open();
    const received$ = new Subject<unknown>();
    const opened = (): void => subscriber.next({ received$, send: (text) => socket.send(text) });
    socket.addEventListener('message', ({ data }) => received$.next(data));
    // A close follows every error, but `ws` throws one that nobody listens for.
    socket.addEventListener('error', () => undefined);
    socket.addEventListener('close', ({ code }) => {
      if (code !== WRONG_SECRET_CODE) subscriber.complete();
      else subscriber.error(new SealstreamError('UNAUTHORIZED', "The bridge's host refused the secret"));
    });
    if (socket.readyState === OPEN) opened();
    else socket.addEventListener('open', opened);
    return () => socket.close();
  });
}
