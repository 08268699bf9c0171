import {
  auditTime,
  distinctUntilChanged,
  EMPTY,
  map,
  merge,
  type Observable,
  skipWhile,
  startWith,
  switchMap,
} from 'rxjs';
import { SECOND_MS } from '../core/durations.js';
import type { Uses } from './core.js';

/** What is deleted must be gone within a minute. Half of that is left for the work that leads up to the deletion. */
const TIDY_DELAY_MS = 30 * SECOND_MS;

/**
 * Tidies the store soon after a write, however many more follow, and after each start, for what a crash left. A stopped
 * client may hold no timer, so it tidies as it stops, and at once after any later write.
 */
export function keepTidy(
  { store, events, runtime, report }: Uses<'store' | 'events' | 'runtime' | 'report'>,
  isRunning$: Observable<boolean>,
  tidy: () => void,
): Observable<void> {
  const written$ = store.committed$.pipe(startWith(undefined));
  const whileRunning$ = isRunning$.pipe(
    switchMap((isRunning) => (isRunning ? written$.pipe(auditTime(TIDY_DELAY_MS, runtime.scheduler)) : EMPTY)),
  );
  const whileStopped$ = events.isActive$.pipe(
    skipWhile((isActive) => !isActive),
    distinctUntilChanged(),
    switchMap((isActive) => (isActive ? EMPTY : written$)),
  );
  return merge(whileRunning$, whileStopped$).pipe(
    map(() => {
      try {
        tidy();
      } catch (error) {
        report(error);
      }
    }),
  );
}
