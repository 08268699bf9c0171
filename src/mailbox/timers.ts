import { distinctUntilChanged, EMPTY, ignoreElements, map, merge, type Observable, switchMap, tap, timer } from 'rxjs';
import type { MailboxDeps } from './deps.js';
import type { PullWaitKind } from './state/facts.js';
import type { State } from './state/state.js';
import { isRunning, type Wait } from './state/wait.js';
import { failedWorkWaitMs, lostAckWaitMs, reconnectWaitMs, recoveryWaitMs } from './waits.js';

/** Runs a timer for each wait in the state. Removing or replacing the record cancels it. */
export function timers({ state$, record, report, random, scheduler }: MailboxDeps): Observable<never> {
  const run = (
    kind: PullWaitKind,
    select: (state: State) => Wait,
    lengthMs: (step: number) => number,
  ): Observable<unknown> =>
    state$.pipe(
      map((state) => (state.listening ? select(state) : undefined)),
      distinctUntilChanged(),
      switchMap((wait) => {
        if (!isRunning(wait)) {
          record({ type: 'timerChanged', kind });
          return EMPTY;
        }
        // The Relay's `Retry-After` can only lengthen a wait.
        const durationMs = Math.max(lengthMs(wait.step), wait.retryAfterMs ?? 0);
        record({ type: 'timerChanged', kind, durationMs });
        report({ type: 'wait', kind, durationMs });
        return timer(durationMs, scheduler);
      }),
      tap(() => record({ type: 'waitElapsed', kind })),
    );

  // prettier-ignore
  return merge(
    run('failed-work', (state) => state.failedWork.wait, (step) => failedWorkWaitMs(step, random)),
    run('failed-pull', (state) => state.failedPull.wait, (step) => reconnectWaitMs(step, random)),
    run('lost-ack',    (state) => state.lostAck.wait,    lostAckWaitMs),
    run('recovery',    (state) => state.recovery,        () => recoveryWaitMs(random)),
  ).pipe(ignoreElements());
}
