import {
  defer,
  EMPTY,
  endWith,
  fromEvent,
  merge,
  mergeMap,
  NEVER,
  Observable,
  of,
  repeat,
  type Subscriber,
  takeUntil,
  takeWhile,
  tap,
} from 'rxjs';
import type { FileSource } from '../core/blobs.js';
import { invalidArgument, SealstreamError } from '../core/errors.js';
import { readRange } from './blobs.js';
import { type Answer, type PageFrame, readHostFrame, type Request } from './frames.js';
import type { RequestName } from './host-requests.js';
import { encode, encodeAsText } from './json.js';
import { BRIDGE_VERSION, RECONNECT_MS, REQUEST_CHARACTERS } from './limits.js';
import { type Channel, type Link, silence, whileOpen } from './link.js';
import { errorOf } from './values.js';

export type Next = Extract<Answer, { type: 'next' }>;

/** The page's side of a session. When it ends, its open requests just fall silent. */
export interface Session {
  readonly account: string;
  readonly deviceId: number;
  /** Cold: subscribing asks, and unsubscribing cancels. */
  request(name: RequestName, args: readonly unknown[], marks?: Pick<Request, 'hook' | 'signalIn'>): Observable<Next>;
  tell(frame: PageFrame): void;
}

function encodeRequest(frame: PageFrame, blobs: FileSource[]): string {
  let encoded: string;
  try {
    encoded = encodeAsText(frame, blobs);
  } catch {
    throw invalidArgument('Only plain data can cross the bridge: text, bytes, numbers, lists and objects');
  }
  if (encoded.length <= REQUEST_CHARACTERS) return encoded;
  throw new SealstreamError('MESSAGE_TOO_LARGE', 'The command is too large to cross the bridge');
}

/** A browser does not close the ports of a page that it unloads, so the host would keep its consumer for 12 s. */
const unloading = (): Observable<unknown> =>
  typeof addEventListener === 'function' ? fromEvent(self, 'pagehide') : NEVER;

/** Says hello, emits the session when the host answers, and completes when the session is lost. */
function session({ received$, send }: Channel, nextId: () => number): Observable<Session> {
  const open = new Map<number, { subscriber: Subscriber<Next>; blobs: readonly FileSource[] }>();
  const tell = (frame: PageFrame): void => send(encode(frame));

  const request: Session['request'] = (name, args, marks) =>
    new Observable((subscriber) => {
      const id = nextId();
      // JSON would turn a trailing undefined into null, which is not an omitted argument.
      const given = args.slice(0, args.findLastIndex((arg) => arg !== undefined) + 1);
      const blobs: FileSource[] = [];
      send(encodeRequest({ type: 'request', id, name, args: given, ...marks }, blobs));
      open.set(id, { subscriber, blobs });
      return () => {
        if (open.delete(id)) tell({ type: 'cancel', id });
      };
    });

  const deliver = (answer: Answer): void => {
    const subscriber = open.get(answer.id)?.subscriber;
    if (answer.type === 'next') return subscriber?.next(answer);
    open.delete(answer.id);
    if (answer.type === 'error') subscriber?.error(errorOf(answer.error));
    else subscriber?.complete();
  };

  let welcomed = false;
  tell({ type: 'hello' });
  return received$.pipe(
    takeUntil(merge(silence(received$), unloading().pipe(tap(() => tell({ type: 'bye' }))))),
    mergeMap(readHostFrame),
    takeWhile(({ type }) => type !== 'reset' && type !== 'refused'),
    mergeMap((frame) => {
      if (frame.type === 'next' || frame.type === 'error' || frame.type === 'complete') deliver(frame);
      if (frame.type === 'read')
        void readRange(open.get(frame.id)?.blobs ?? [], frame).then((range) => open.has(frame.id) && tell(range));
      if (frame.type === 'ping') tell({ type: 'pong' });
      // A host that was stalled answers each hello that it missed. Taking a second welcome would start all over.
      if (frame.type !== 'welcome' || welcomed) return EMPTY;
      if (frame.version !== BRIDGE_VERSION) {
        throw new SealstreamError('UNSUPPORTED', "The page and its host run different versions of Sealstream's bridge");
      }
      welcomed = true;
      return of({ account: frame.account, deviceId: frame.deviceId, request, tell });
    }),
  );
}

/** One session after another while the link is open, with `undefined` in between. */
export function sessions(link: Link): Observable<Session | undefined> {
  return whileOpen(link, (channel) => {
    // Ids go on across the sessions of a channel, so that a late answer cannot be taken for that of a new request.
    let ids = 0;
    return defer(() => session(channel, () => ids++)).pipe(endWith(undefined), repeat({ delay: RECONNECT_MS }));
  });
}
