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
import type { Context } from './context.js';
import type { MailboxSocketEvent } from './contract.js';
import { heartbeat } from './heartbeat.js';
import { HANDSHAKE_DEADLINE_MS, RECONNECT_FIRST_CEILING_MS, RECONNECT_MAX_CEILING_MS } from './limits.js';
import { isFinal, SocketLost } from './reasons.js';

type Sign = Exclude<MailboxSocketEvent, { type: 'closed' }> | { type: 'pingAnswered' };

/** The bursts of frames from one socket after another, until a final reason (C1, C2, C7). */
export function connection(context: Context, suspendChecks$: Observable<unknown>): Observable<readonly RelayFrame[]> {
  const { record, report, scheduler, random } = context;

  const opened = (sign: Sign): void => {
    if (sign.type !== 'opened') return;
    record({ type: 'socketOpened', send: sign.send });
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
    return oneSocket(context, suspendChecks$);
  }).pipe(
    tap(opened),
    retryWithBackoff({
      firstCeilingMs: RECONNECT_FIRST_CEILING_MS,
      maxCeilingMs: RECONNECT_MAX_CEILING_MS,
      resetOn: (sign) => sign.type === 'pingAnswered',
      retryIf: (error) => !isFinal(SocketLost.from(error).reason),
      minWaitMs: (error) => SocketLost.from(error).retryAfterMs,
      onWait: reconnecting,
      random,
      scheduler,
    }),
    mergeMap((sign) => (sign.type === 'received' ? of(sign.frames.filter((frame) => frame !== PONG)) : EMPTY)),
    catchError((error) => {
      context.stop(SocketLost.from(error).reason);
      return EMPTY;
    }),
  );
}

/** The life of one socket. It always ends in an error, which unsubscribes from it: no late event gets through (C3). */
function oneSocket(context: Context, suspendChecks$: Observable<unknown>): Observable<Sign> {
  const lost = (reason: string): Observable<never> => throwError(() => new SocketLost(reason));

  return context.transport.connect().pipe(
    timeout({ first: HANDSHAKE_DEADLINE_MS, with: () => lost('handshake'), scheduler: context.scheduler }),
    concatWith(lost('closed')),
    map((event) => {
      if (event.type === 'closed') throw new SocketLost(event.reason, event.retryAfterMs);
      return event;
    }),
    connect((events$) => {
      const pongs$ = events$.pipe(filter((event) => event.type === 'received' && event.frames.includes(PONG)));
      const answers$ = events$.pipe(
        filter((event) => event.type === 'opened'),
        switchMap(({ send }) => heartbeat({ ping: () => send(PING), pongs$, suspendChecks$ }, context)),
        map((): Sign => ({ type: 'pingAnswered' })),
      );
      return merge(answers$, events$);
    }),
  );
}
