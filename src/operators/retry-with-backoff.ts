import {
  asyncScheduler,
  defer,
  merge,
  type MonoTypeOperatorFunction,
  type Observable,
  retry,
  type SchedulerLike,
  tap,
  throwError,
  timer,
  zip,
} from 'rxjs';
import { warnOfUnknownOptions } from '../core/warnings.js';
import { requireDuration } from './arguments.js';

/** How {@link retryWithBackoff} waits. */
export interface BackoffOptions<T> {
  /** The longest wait after one failure. It doubles with each further failure. */
  firstCeilingMs: number;
  /** Where the doubling stops. */
  maxCeilingMs: number;
  /** Which values prove the source healthy, and put the ceiling back. By default, none does. */
  resetOn?: (value: T) => boolean;
  /** Which errors are worth another try. By default, all are. */
  retryIf?: (error: unknown) => boolean;
  /** The least wait that an error asks for, such as a server's `Retry-After`. */
  minWaitMs?: (error: unknown) => number | undefined;
  /** Called as each wait begins. */
  onWait?: (waitMs: number, error: unknown) => void;
  /** Ends the running wait when it emits, such as when the network is back. The least wait is still kept. */
  retryNow$?: Observable<unknown>;
  /** In [0, 1). */
  random?: () => number;
  scheduler?: SchedulerLike;
}

/** `firstMs` at step 1, twice that at step 2, and so on up to `maxMs`. */
export function doubling(step: number, firstMs: number, maxMs: number): number {
  return firstMs === 0 ? 0 : Math.min(firstMs * 2 ** (step - 1), maxMs);
}

/** A uniformly random time between two bounds, in whole milliseconds. */
export function between(lowMs: number, highMs: number, random: () => number): number {
  return Math.round(lowMs + random() * (highMs - lowMs));
}

/**
 * Subscribes again after each error, having waited a random time from 0 to a ceiling that doubles. The full jitter
 * keeps clients that failed together from returning together.
 *
 * ```text
 * source    a#                              firstCeilingMs: 2, maxCeilingMs: 6
 * result    a--a----a------a------a         at the top of each range
 * ```
 */
export function retryWithBackoff<T>(options: BackoffOptions<T>): MonoTypeOperatorFunction<T> {
  warnOfUnknownOptions('retryWithBackoff', options, [
    'firstCeilingMs',
    'maxCeilingMs',
    'resetOn',
    'retryIf',
    'minWaitMs',
    'onWait',
    'retryNow$',
    'random',
    'scheduler',
  ]);
  const { firstCeilingMs, maxCeilingMs, resetOn, retryIf, minWaitMs, onWait, retryNow$ } = options;
  // eslint-disable-next-line no-restricted-properties -- only the default of an injected source of chance
  const { random = Math.random, scheduler = asyncScheduler } = options;
  requireDuration('retryWithBackoff: firstCeilingMs', firstCeilingMs);
  requireDuration('retryWithBackoff: maxCeilingMs', maxCeilingMs);
  if (maxCeilingMs < firstCeilingMs) throw new RangeError('retryWithBackoff: maxCeilingMs is below firstCeilingMs');

  return (source$) =>
    defer(() => {
      let failures = 0;
      return source$.pipe(
        tap((value) => {
          if (resetOn?.(value)) failures = 0;
        }),
        retry({
          delay: (error: unknown) =>
            defer(() => {
              if (retryIf && !retryIf(error)) return throwError(() => error);
              const ceilingMs = doubling(++failures, firstCeilingMs, maxCeilingMs);
              const leastMs = minWaitMs?.(error) ?? 0;
              const waitMs = Math.max(between(0, ceilingMs, random), leastMs);
              onWait?.(waitMs, error);
              const elapsed$ = timer(waitMs, scheduler);
              return retryNow$
                ? merge(elapsed$, zip(retryNow$, leastMs > 0 ? timer(leastMs, scheduler) : [0]))
                : elapsed$;
            }),
        }),
      );
    });
}
