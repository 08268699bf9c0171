import {
  EMPTY,
  finalize,
  ignoreElements,
  merge,
  type Observable,
  ReplaySubject,
  Subject,
  switchMap,
  take,
  takeUntil,
} from 'rxjs';
import { connection } from './connection.js';
import type { Context } from './context.js';
import type { MailboxEngine } from './contract.js';
import { createIntake } from './intake.js';
import { lane } from './lane/lane.js';
import { acknowledgeCompleted } from './lane/socket-acks.js';
import { requestWake } from './lane/wake.js';
import { createStore, type Store } from './state/store.js';
import type { State } from './state/state.js';
import { timers } from './timers.js';

/** A mailbox from one `disconnect()` to the next. Unsubscribing from `state$` releases all that it holds. */
export interface Session extends Omit<MailboxEngine, 'events$' | 'queueFilled$' | 'disconnect'> {
  /** Runs the session. */
  readonly state$: Observable<State>;
  /** Whether it has reported a final reason, and has not been told to listen since. */
  readonly hasStopped: () => boolean;
}

export type Surroundings = Omit<Context, keyof Store | 'stop' | 'checkForSuspend'>;

export function createSession(surroundings: Surroundings): Session {
  const wantsSocket$ = new Subject<boolean>();
  const suspendChecks$ = new Subject<void>();
  const quiesced$ = new Subject<void>();
  const ended$ = new ReplaySubject<void>(1);

  const checkForSuspend = (): void => suspendChecks$.next();
  const context: Context = { ...surroundings, ...createStore(), stop, checkForSuspend };
  const { record, report, state, when } = context;
  const intake = createIntake(context);

  // Each `listen()` takes a new socket and empty queues, so that the Relay's replay restores the order.
  const socket$ = wantsSocket$.pipe(
    switchMap((wanted) => (wanted ? intake.fill(connection(context, suspendChecks$)) : EMPTY)),
  );

  function listen(): void {
    if (state().listening) return;
    record({ type: 'listened' });
    report({ type: 'connection', state: 'connecting' });
    if (state().listening) wantsSocket$.next(true);
  }

  function quiesce(): Observable<never> {
    quiesced$.next();
    record({ type: 'quiesced' });
    return when(({ job, owedIds }) => !job && owedIds.length === 0).pipe(take(1), takeUntil(ended$), ignoreElements());
  }

  function stop(reason: string): void {
    if (state().stopped) return;
    wantsSocket$.next(false);
    record({ type: 'stopped' });
    quiesce();
    report({ type: 'connection', state: 'stopped', reason });
  }

  const effects$ = merge(socket$, acknowledgeCompleted(context), timers(context), lane(context, intake));
  return {
    state$: merge(effects$, context.state$).pipe(finalize(() => ended$.next())),
    hasStopped: () => state().stopped,
    listen,
    quiesce,
    checkForSuspend,
    waiting: intake.waiting,
    requestPull: () => record({ type: 'pullRequested' }),
    pullOnce: (cursor, interrupted$) => requestWake(context, cursor, merge(interrupted$, quiesced$, ended$)),
  };
}
