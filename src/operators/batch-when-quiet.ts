import {
  asyncScheduler,
  debounceTime,
  ignoreElements,
  merge,
  Observable,
  type OperatorFunction,
  type SchedulerLike,
  Subject,
  Subscription,
  tap,
  timer,
} from 'rxjs';
import { warnOfUnknownOptions } from '../core/warnings.js';
import { requireCount, requireDuration } from './arguments.js';

/**
 * Gathers values into batches. A batch goes `quietMs` after its last value, `maxAgeMs` after its first, or at
 * `maxSize` values, whichever comes first; and at once when the source ends. No batch is empty, and no timer runs
 * while nothing is held.
 *
 * ```text
 * source    -a-b------c-d-e-f---ghijkl-|       quietMs: 3, maxAgeMs: 7, maxSize: 5
 * result    ------x----------y------z--(w|)    x: ab, y: cdef, z: ghijk, w: l
 * ```
 */
export function batchWhenQuiet<T>(options: {
  quietMs: number;
  maxAgeMs: number;
  maxSize: number;
  scheduler?: SchedulerLike;
}): OperatorFunction<T, T[]> {
  warnOfUnknownOptions('batchWhenQuiet', options, ['quietMs', 'maxAgeMs', 'maxSize', 'scheduler']);
  const { quietMs, maxAgeMs, maxSize, scheduler = asyncScheduler } = options;
  requireDuration('batchWhenQuiet: quietMs', quietMs);
  requireDuration('batchWhenQuiet: maxAgeMs', maxAgeMs);
  requireCount('batchWhenQuiet: maxSize', maxSize);

  return (source$) =>
    new Observable((subscriber) => {
      const arrivals$ = new Subject<void>();
      const due$ = merge(arrivals$.pipe(debounceTime(quietMs, scheduler)), timer(maxAgeMs, scheduler));
      let held: T[] = [];
      let timers = Subscription.EMPTY;

      function flush(): void {
        const batch = held;
        held = [];
        timers.unsubscribe();
        if (batch.length > 0) subscriber.next(batch);
      }

      function hold(value: T): void {
        if (held.push(value) >= maxSize) return flush();
        if (held.length === 1) subscriber.add((timers = due$.subscribe(flush)));
        arrivals$.next();
      }

      return source$.pipe(tap({ next: hold, error: flush, complete: flush }), ignoreElements()).subscribe(subscriber);
    });
}
