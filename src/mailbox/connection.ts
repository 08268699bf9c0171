import {
  catchError,
  concatWith,
  connect,
  defer,
  EMPTY,
  filter,
  map,
  merge,
  mergeMap,
  type Observable,
  of,
  switchMap,
  tap,
  throwError,
  timeout,
} from 'rxjs';
import { retryWithBackoff } from '../operators/retry-with-backoff.js';
import { PING, PONG, type RelayFrame } from '../wire/frames.js';
import type { MailboxDeps } from './deps.js';
import type { MailboxSocketEvent } from './contract.js';
import { heartbeat } from './heartbeat.js';
import { HANDSHAKE_DEADLINE_MS, RECONNECT_FIRST_CEILING_MS, RECONNECT_MAX_CEILING_MS } from './limits.js';
import { isFinal, SocketLost } from './reasons.js';

type SocketSignal = Exclude<MailboxSocketEvent, { type: 'closed' }> | { type: 'pingAnswered' };

/** The bursts of frames from one socket after another, with a backoff between them, until a final reason. */
export function connection(deps: MailboxDeps, suspendChecks$: Observable<unknown>): Observable<readonly RelayFrame[]> {
  const { record, report, scheduler, random } = deps;

  const opened = (signal: SocketSignal): void => {
    if (signal.type !== 'opened') return;
    record({ type: 'socketOpened', send: signal.send });
    report({ type: 'connection', state: 'connected' });
  };
  const reconnecting = (durationMs: number, error: unknown): void => {
    report({ type: 'connection', state: 'reconnecting', reason: SocketLost.from(error).reason });
    report({ type: 'wait', kind: 'reconnect', durationMs });
    record({ type: 'timerChanged', kind: 'reconnect', durationMs });
    record({ type: 'socketLost' });
  };

  return defer(() => {
    record({ type: 'timerChanged', kind: 'reconnect' });
    return oneSocket(deps, suspendChecks$);
  }).pipe(
    tap(opened),
    retryWithBackoff({
      firstCeilingMs: RECONNECT_FIRST_CEILING_MS,
      maxCeilingMs: RECONNECT_MAX_CEILING_MS,
      resetOn: (signal) => signal.type === 'pingAnswered',
      retryIf: (error) => !isFinal(SocketLost.from(error).reason),
      minWaitMs: (error) => SocketLost.from(error).retryAfterMs,
      onWait: reconnecting,
      random,
      scheduler,
    }),
    mergeMap((signal) => (signal.type === 'received' ? of(signal.frames.filter((frame) => frame !== PONG)) : EMPTY)),
    catchError((error) => {
      deps.stop(SocketLost.from(error).reason);
      return EMPTY;
    }),
  );
}

/** One socket. It always ends in an error, which unsubscribes from it, so no late event gets through. */
function oneSocket(deps: MailboxDeps, suspendChecks$: Observable<unknown>): Observable<SocketSignal> {
  const lost = (reason: string): Observable<never> => throwError(() => new SocketLost(reason));

  return deps.transport.connect().pipe(
    timeout({ first: HANDSHAKE_DEADLINE_MS, with: () => lost('handshake'), scheduler: deps.scheduler }),
    concatWith(lost('closed')),
    map((event) => {
      if (event.type === 'closed') throw new SocketLost(event.reason, event.retryAfterMs);
      return event;
    }),
    connect((events$) => {
      const pongs$ = events$.pipe(filter((event) => event.type === 'received' && event.frames.includes(PONG)));
      const answers$ = events$.pipe(
        filter((event) => event.type === 'opened'),
        switchMap(({ send }) => heartbeat({ ping: () => send(PING), pongs$, suspendChecks$ }, deps)),
        map((): SocketSignal => ({ type: 'pingAnswered' })),
      );
      return merge(answers$, events$);
    }),
  );
}
