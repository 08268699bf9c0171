import {
  catchError,
  defer,
  EMPTY,
  endWith,
  filter,
  finalize,
  interval,
  map,
  merge,
  mergeMap,
  Observable,
  of,
  share,
  Subject,
  type Subscription,
  switchMap,
  takeUntil,
  tap,
} from 'rxjs';
import type { Client } from '../client/api.js';
import { withRemoteBlobs } from './blobs.js';
import {
  type Answer,
  type BlobRead,
  type FollowUp,
  type HostFrame,
  type PageFrame,
  readPageFrame,
  type Request,
} from './frames.js';
import { type Served, servedBy } from './host-requests.js';
import { encode } from './json.js';
import { BRIDGE_VERSION, HEARTBEAT_MS } from './limits.js';
import { type Link, silence, whileOpen } from './link.js';
import { type BridgePort, portLink } from './port-link.js';
import { fieldsOf } from './values.js';

type Frames = Observable<PageFrame | { type: 'refused' }>;

function answer(served: Served, request: Request, followUps$: Observable<FollowUp>): Observable<HostFrame> {
  const { id } = request;
  const answers$ = (ask: (read: BlobRead) => void): Observable<Answer> =>
    defer(() => served(withRemoteBlobs(request, followUps$, ask), followUps$)).pipe(
      map((next): Answer => ({ type: 'next', id, ...next })),
      endWith<Answer, [Answer]>({ type: 'complete', id }),
      catchError((error) => of<Answer>({ type: 'error', id, error: fieldsOf(error) })),
    );
  return new Observable<HostFrame>((page) => answers$((read) => page.next(read)).subscribe(page)).pipe(
    takeUntil(followUps$.pipe(filter(({ type }) => type === 'cancel'))),
  );
}

function answers(served: Served, frames$: Frames): Observable<HostFrame> {
  const open = new Map<number, Subject<FollowUp>>();
  return frames$.pipe(
    mergeMap((frame) => {
      if ('id' in frame && frame.type !== 'request') open.get(frame.id)?.next(frame);
      if (frame.type !== 'request' || open.has(frame.id)) return EMPTY;
      const followUps$ = new Subject<FollowUp>();
      open.set(frame.id, followUps$);
      return answer(served, frame, followUps$).pipe(finalize(() => (open.delete(frame.id), followUps$.complete())));
    }),
  );
}

/** From a page's hello until it leaves, falls silent or talks nonsense. That releases what it held: the consumer too. */
function session(client: Client, served: Served, frames$: Frames): Observable<HostFrame> {
  const { account, deviceId } = client;
  return merge(
    of<HostFrame>({ type: 'welcome', version: BRIDGE_VERSION, account, deviceId }),
    interval(HEARTBEAT_MS).pipe(map((): HostFrame => ({ type: 'ping' }))),
    answers(served, frames$),
  ).pipe(
    takeUntil(merge(silence(frames$), frames$.pipe(filter(({ type }) => type === 'bye' || type === 'refused')))),
    endWith<HostFrame, [HostFrame]>({ type: 'reset' }),
  );
}

/** Serves one page until its link closes. The link outlives a session, so that a page that was frozen can come back. */
export function serve(client: Client, link: Link, served = servedBy(client)): Observable<unknown> {
  return whileOpen(link, ({ received$, send }) => {
    const frames$ = received$.pipe(mergeMap(readPageFrame), share());
    return frames$.pipe(
      filter(({ type }) => type === 'hello'),
      switchMap(() => session(client, served, frames$)),
      tap((frame) => send(encode(frame))),
    );
  });
}

/**
 * Serves `client` to the page at the other end of `port`, until either side closes it. Unsubscribing closes the port,
 * and leaves the client running. Call it once for each window.
 */
export function exposeClient(client: Client, port: BridgePort): Subscription {
  return serve(client, portLink(port)).subscribe();
}
