import {
  EMPTY,
  finalize,
  ignoreElements,
  map,
  merge,
  type Observable,
  ReplaySubject,
  startWith,
  Subject,
  take,
  takeUntil,
} from 'rxjs';
import { connection } from './connection.js';
import type { MailboxEngine } from './contract.js';
import type { EngineDeps, MailboxDeps } from './deps.js';
import { serveEphemerals } from './ephemerals.js';
import { runOperations } from './operations/run.js';
import { acknowledgeCompleted } from './operations/socket-acks.js';
import { requestWake } from './operations/wake.js';
import { createQueues } from './queues.js';
import { createStateStore } from './state/store.js';
import type { State } from './state/state.js';
import { timers } from './timers.js';

/** A mailbox from one `disconnect()` to the next. Unsubscribing from `state$` releases all that it holds. */
export interface Pipeline extends Omit<MailboxEngine, 'events$' | 'queueFilled$' | 'disconnect'> {
  /** Runs the pipeline. */
  readonly state$: Observable<State>;
  /** Whether it has reported a final reason, and has not been told to listen since. */
  readonly hasStopped: () => boolean;
}

export function createPipeline(engineDeps: EngineDeps): Pipeline {
  const wantsSocket$ = new Subject<boolean>();
  const suspendChecks$ = new Subject<void>();
  const quiesced$ = new Subject<void>();
  const ended$ = new ReplaySubject<void>(1);

  const checkForSuspend = (): void => suspendChecks$.next();
  const store = createStateStore();
  const queues = createQueues(store, engineDeps);
  const deps: MailboxDeps = { ...engineDeps, ...store, queues, stop, checkForSuspend };
  const { record, report, state, when } = deps;

  // Each `listen()` takes a new socket and empty queues, so that the Relay's replay restores the order.
  const socket$ = wantsSocket$.pipe(
    startWith(false),
    map((wanted) => (wanted ? connection(deps, suspendChecks$) : EMPTY)),
    queues.fill,
  );

  function listen(): void {
    if (state().listening) return;
    wantsSocket$.next(false);
    record({ type: 'listened' });
    report({ type: 'connection', state: 'connecting' });
    if (state().listening) wantsSocket$.next(true);
  }

  function quiesce(): Observable<never> {
    quiesced$.next();
    record({ type: 'quiesced' });
    return when(({ operation, pendingAckIds }) => !operation && pendingAckIds.length === 0).pipe(
      take(1),
      takeUntil(ended$),
      ignoreElements(),
    );
  }

  function stop(reason: string): void {
    if (state().stopped) return;
    wantsSocket$.next(false);
    record({ type: 'stopped' });
    quiesce();
    report({ type: 'connection', state: 'stopped', reason });
  }

  const effects$ = merge(socket$, acknowledgeCompleted(deps), timers(deps), runOperations(deps), serveEphemerals(deps));
  return {
    state$: merge(effects$, deps.state$).pipe(finalize(() => ended$.next())),
    hasStopped: () => state().stopped,
    listen,
    quiesce,
    checkForSuspend,
    waiting: () =>
      queues
        .durable()
        .waiting.filter((item) => item.kind === 'message')
        .map(({ message }) => message),
    requestPull: () => record({ type: 'pullRequested' }),
    pullOnce: (cursor, interrupted$) => requestWake(deps, cursor, merge(interrupted$, quiesced$, ended$)),
  };
}
