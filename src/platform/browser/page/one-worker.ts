import {
  concatMap,
  defer,
  filter,
  finalize,
  first,
  fromEvent,
  ignoreElements,
  map,
  merge,
  NEVER,
  type Observable,
  of,
  share,
  startWith,
  switchMap,
  takeUntil,
  tap,
  throwError,
  timeout,
} from 'rxjs';
import type { Channel } from '../../../bridge/link.js';
import { type Session, sessions } from '../../../bridge/page-session.js';
import { errorOf } from '../../../bridge/values.js';
import { MINUTE_MS } from '../../../core/durations.js';
import { invalidArgument, SealstreamError } from '../../../core/errors.js';
import { released } from '../locks.js';
import { ofType, type Open, type Snapshot, type ToPage, type ToWorker } from '../messages.js';
import type { AppCode } from './app-code.js';
import { backOnlineOrInView } from './page-events.js';

export interface WorkerJob {
  readonly startWorker: () => Worker;
  readonly open: Open;
  readonly appCode: AppCode;
  /** Emits when the app closes the client. */
  readonly close$: Observable<unknown>;
  readonly onClosed: (snapshot: Snapshot | undefined) => void;
}

/** Long enough to download the worker on a poor network. */
const START_DEADLINE_MS = MINUTE_MS;

function notStarted(cause?: unknown): SealstreamError {
  const checks = "its URL, that its file imports 'sealstream/worker', and worker-src in the Content-Security-Policy";
  // The network may have been down when its file was fetched.
  return new SealstreamError('UNSUPPORTED', `The worker did not start. Check ${checks}`, { cause, retryable: true });
}

const died = (): SealstreamError =>
  new SealstreamError('BRIDGE_INTERRUPTED', 'The worker has ended', { retryable: true });

function start({ startWorker, open }: WorkerJob): Worker {
  let worker: Worker;
  try {
    worker = startWorker();
  } catch (cause) {
    throw notStarted(cause);
  }
  if (typeof worker?.terminate !== 'function') throw invalidArgument('`worker` must return a new Worker');
  try {
    worker.postMessage(open);
    return worker;
  } catch {
    worker.terminate();
    throw invalidArgument('The client options must be plain data and functions');
  }
}

/** Fails if the worker does not start, gives up or dies. It never emits. */
function trouble(worker: Worker, received$: Observable<ToPage>): Observable<never> {
  const refused$ = fromEvent(worker, 'error').pipe(concatMap((event) => throwError(() => notStarted(event))));
  const death$ = merge(received$, refused$).pipe(
    first(ofType('started')),
    timeout({ first: START_DEADLINE_MS, with: () => throwError(notStarted) }),
    concatMap(({ lock }) => released(lock)),
    concatMap(() => throwError(died)),
  );
  const failure$ = received$.pipe(
    filter(ofType('failed')),
    concatMap(({ error }) => throwError(() => errorOf(error))),
  );
  return merge(death$, failure$);
}

/**
 * Starts a worker, and emits the page's session with each owner that it reaches, with `undefined` in between. It
 * completes when the worker has closed the client. Unsubscribing ends the worker.
 */
export function oneWorker(job: WorkerJob): Observable<Session | undefined> {
  return defer(() => {
    const worker = start(job);
    const post = (message: ToWorker): void => worker.postMessage(message);
    const received$ = fromEvent<MessageEvent<ToPage>>(worker, 'message').pipe(
      map(({ data }) => data),
      share(),
    );
    const channel: Channel = {
      received$: received$.pipe(
        filter(ofType('frame')),
        map(({ frame }) => frame),
      ),
      send: (frame) => post({ type: 'frame', frame }),
    };

    const sessions$ = received$.pipe(
      filter(ofType('connected', 'disconnected')),
      switchMap(({ type }) => (type === 'connected' ? sessions(NEVER.pipe(startWith(channel))) : of(undefined))),
    );
    const outgoing$ = merge(
      job.appCode.answers(received$),
      backOnlineOrInView().pipe(map((): ToWorker => ({ type: 'online' }))),
      job.close$.pipe(map((): ToWorker => ({ type: 'close' }))),
    );
    const closed$ = received$.pipe(
      filter(ofType('closed')),
      tap(({ snapshot }) => job.onClosed(snapshot)),
    );

    return merge(sessions$, outgoing$.pipe(tap(post), ignoreElements()), trouble(worker, received$)).pipe(
      takeUntil(closed$),
      finalize(() => worker.terminate()),
    );
  });
}
