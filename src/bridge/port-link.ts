import { fromEvent, Observable, Subject } from 'rxjs';
import { invalidArgument } from '../core/errors.js';
import type { Link } from './link.js';

/** A `MessagePort` of a browser or of Node, or Electron's `MessagePortMain`. The bridge takes it over, and closes it. */
export interface BridgePort {
  postMessage(message: unknown): void;
  start(): void;
  close(): void;
}

/** Browsers tell nobody that a port was closed, so the side that closes it says so first. */
const FAREWELL = 'close';

export function portLink(port: BridgePort): Link {
  if (typeof port?.postMessage !== 'function' || typeof port.start !== 'function') {
    throw invalidArgument('The bridge needs a MessagePort: one end of a MessageChannel');
  }
  // fromEvent knows both shapes: an EventTarget, and the EventEmitter that Electron's main process has.
  const events = (name: string): Observable<MessageEvent> => fromEvent<MessageEvent>(port as MessagePort, name);

  return new Observable((subscriber) => {
    const received$ = new Subject<unknown>();
    const closed = (): void => subscriber.complete();
    subscriber.add(events('message').subscribe(({ data }) => (data === FAREWELL ? closed() : received$.next(data))));
    subscriber.add(events('close').subscribe(closed));
    subscriber.next({ received$, send: (frame) => port.postMessage(frame) });
    port.start();
    return () => {
      port.postMessage(FAREWELL);
      port.close();
    };
  });
}
