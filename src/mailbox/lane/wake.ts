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
import { type Context, halted } from '../context.js';
import type { WakeOutcome } from '../contract.js';
import type { Intake } from '../intake.js';
import { chainAfter } from '../state/chain.js';
import type { Wake } from '../state/facts.js';
import { summarize, workPage } from './pull.js';
import { acknowledgeByHttp, pullPage } from './requests.js';
import type { Tally } from './verdicts.js';

/** The caller's side of a wake. One that is interrupted or abandoned before its turn just leaves the line. */
export function requestWake(
  { record, state }: Context,
  cursor: string | undefined,
  interrupted$: Observable<unknown>,
): Observable<WakeOutcome> {
  const untouched = { pulled: 0, acknowledgedIds: [], failedIds: [], interrupted: true, ...resumingAt(cursor) };

  return new Observable<WakeOutcome>((subscriber) => {
    const wake: Wake = { cursor, interrupted$: new BehaviorSubject(false), outcome$: new AsyncSubject() };
    const interrupt = (): void => {
      wake.interrupted$.next(true);
      if (!state().wakes.includes(wake)) return;
      record({ type: 'wakeLeftLine', wake });
      wake.outcome$.complete();
    };
    subscriber.add(interrupted$.subscribe(interrupt));
    if (wake.interrupted$.value) return subscriber.complete();
    subscriber.add(interrupt);
    wake.outcome$.subscribe(subscriber);
    record({ type: 'wakeRequested', wake });
  }).pipe(defaultIfEmpty(untouched));
}

/** The lane's side of a wake: one page, its work and its acknowledgment (W1). */
export function workWake(context: Context, intake: Intake, wake: Wake): Observable<unknown> {
  const { cursor, interrupted$, outcome$ } = wake;
  const isInterrupted = (): boolean => interrupted$.value || context.state().job === 'halted';

  context.record({ type: 'wakeLeftLine', wake });
  return pullPage(context, cursor).pipe(
    takeUntil(merge(halted(context), interrupted$.pipe(filter(Boolean)))),
    concatMap((page) =>
      workPage(context, intake, page, isInterrupted).pipe(
        concatMap((tally) => {
          const interrupted = isInterrupted();
          return acknowledgeByHttp(context, tally.done).pipe(
            map((removedWork) => ({
              ...outcomeOf(page, tally),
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

function outcomeOf({ messages, retainedWork }: MailboxPage, tally: Tally): Omit<WakeOutcome, 'interrupted'> {
  return {
    pulled: messages.length,
    acknowledgedIds: tally.done.messageIds,
    failedIds: [...tally.failed.messageIds, ...tally.deferredIds],
    ...(retainedWork !== undefined && { retainedWork }), // W2
  };
}

/** W3. A caller who is told that the page carried all does not call again, so its next wake starts at the head. */
function cursorAfter(page: MailboxPage, cursor: string | undefined, removedWork: boolean): string | undefined {
  return page.retainedWork === false ? undefined : chainAfter(summarize(page, cursor), removedWork)?.cursor;
}

function resumingAt(cursor: string | undefined): Pick<WakeOutcome, 'cursor'> {
  return cursor === undefined ? {} : { cursor };
}
