import {
  AsyncSubject,
  BehaviorSubject,
  concatMap,
  defaultIfEmpty,
  filter,
  map,
  merge,
  Observable,
  takeUntil,
  tap,
} from 'rxjs';
import type { MailboxPage } from '../../wire/mailbox.js';
import { halted, type MailboxDeps } from '../deps.js';
import type { WakeOutcome } from '../contract.js';
import { pullAfter } from '../state/chain.js';
import type { WakeRequest } from '../state/facts.js';
import { summarize, workPage } from './pull.js';
import { acknowledgeByHttp, pullPage } from './requests.js';
import type { BatchResult } from './results.js';

/** Queues a pull after a push wake. If it is interrupted or unsubscribed from before it starts, it is just removed. */
export function requestWake(
  { record, state }: MailboxDeps,
  cursor: string | undefined,
  interrupted$: Observable<unknown>,
): Observable<WakeOutcome> {
  const untouched = { pulled: 0, acknowledgedIds: [], failedIds: [], interrupted: true, ...resumingAt(cursor) };

  return new Observable<WakeOutcome>((subscriber) => {
    const wake: WakeRequest = { cursor, interrupted$: new BehaviorSubject(false), outcome$: new AsyncSubject() };
    const interrupt = (): void => {
      wake.interrupted$.next(true);
      if (!state().wakes.includes(wake)) return;
      record({ type: 'wakeDequeued', wake });
      wake.outcome$.complete();
    };
    subscriber.add(interrupted$.subscribe(interrupt));
    if (wake.interrupted$.value) return subscriber.complete();
    subscriber.add(interrupt);
    wake.outcome$.subscribe(subscriber);
    record({ type: 'wakeRequested', wake });
  }).pipe(defaultIfEmpty(untouched));
}

/** Performs a queued wake: one page, its work and its acknowledgment. */
export function workWake(deps: MailboxDeps, wake: WakeRequest): Observable<unknown> {
  const { cursor, interrupted$, outcome$ } = wake;
  const isInterrupted = (): boolean => interrupted$.value || deps.state().operation === 'halted';

  deps.record({ type: 'wakeDequeued', wake });
  return pullPage(deps, cursor).pipe(
    takeUntil(merge(halted(deps), interrupted$.pipe(filter(Boolean)))),
    concatMap((page) =>
      workPage(deps, page, isInterrupted).pipe(
        concatMap((result) => {
          const interrupted = isInterrupted();
          return acknowledgeByHttp(deps, result.done).pipe(
            map((removedWork) => ({
              ...outcomeOf(page, result),
              interrupted,
              // What an interruption left on this page must come again.
              ...resumingAt(interrupted ? cursor : cursorAfter(page, cursor, removedWork)),
            })),
          );
        }),
      ),
    ),
    tap({
      next: (outcome) => outcome$.next(outcome),
      error: (error: unknown) => outcome$.error(error),
      finalize: () => outcome$.complete(),
    }),
  );
}

function outcomeOf({ messages, retainedWork }: MailboxPage, result: BatchResult): Omit<WakeOutcome, 'interrupted'> {
  return {
    pulled: messages.length,
    acknowledgedIds: result.done.messageIds,
    failedIds: [...result.failed.messageIds, ...result.deferredIds],
    // No report from the Relay means unknown, so the key is left out.
    ...(retainedWork !== undefined && { retainedWork }),
  };
}

/** A caller who is told that the page carried all does not call again, so its next wake starts at the head. */
function cursorAfter(page: MailboxPage, cursor: string | undefined, removedWork: boolean): string | undefined {
  return page.retainedWork === false ? undefined : pullAfter(summarize(page, cursor), removedWork)?.cursor;
}

function resumingAt(cursor: string | undefined): Pick<WakeOutcome, 'cursor'> {
  return cursor === undefined ? {} : { cursor };
}
