import { EMPTY, endWith, filter, interval, map, merge, type Observable, scan, switchMap } from 'rxjs';
import type { Encoded } from './json.js';
import { HEARTBEAT_MS, SILENT_BEATS } from './limits.js';

/** An open port or socket. */
export interface Channel {
  readonly send: (frame: Encoded) => void;
  /** Hot. */
  readonly received$: Observable<unknown>;
}

/** Emits its channel once that is open, and completes when it closes. Unsubscribing closes it. */
export type Link = Observable<Channel>;

export function whileOpen<T>(link: Link, use: (channel: Channel) => Observable<T>): Observable<T> {
  return link.pipe(
    endWith(undefined),
    switchMap((channel) => (channel ? use(channel) : EMPTY)),
  );
}

/** Emits when the other side has said nothing for too many beats. One that died may never close its port. */
export function silence(heard$: Observable<unknown>): Observable<unknown> {
  return merge(heard$.pipe(map(() => false)), interval(HEARTBEAT_MS).pipe(map(() => true))).pipe(
    scan((beats, isBeat) => (isBeat ? beats + 1 : 0), 0),
    filter((beats) => beats >= SILENT_BEATS),
  );
}
