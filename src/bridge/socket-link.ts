import { Observable, Subject } from 'rxjs';
import { decode, encodeAsText, type Encoded } from './json.js';
import type { Link } from './link.js';

export const LOOPBACK_NAMES = ['127.0.0.1', 'localhost'];

const OPEN = 1;

/** What the bridge uses of a WebSocket: the browser's, or that of `ws`. */
export interface Socket {
  readonly readyState: number;
  addEventListener(type: 'open' | 'error' | 'close', listener: () => void): void;
  addEventListener(type: 'message', listener: (event: { data: unknown }) => void): void;
  send(text: string): void;
  close(): void;
}

const textOf = (frame: Encoded): string => (typeof frame === 'string' ? frame : encodeAsText(decode(frame) as object));

export function socketLink(open: () => Socket): Link {
  return new Observable((subscriber) => {
    const socket = open();
    const received$ = new Subject<unknown>();
    const opened = (): void => subscriber.next({ received$, send: (frame) => socket.send(textOf(frame)) });
    socket.addEventListener('message', ({ data }) => received$.next(data));
    // A close follows every error, but `ws` throws one that nobody listens for.
    socket.addEventListener('error', () => undefined);
    socket.addEventListener('close', () => subscriber.complete());
    if (socket.readyState === OPEN) opened();
    else socket.addEventListener('open', opened);
    return () => socket.close();
  });
}
