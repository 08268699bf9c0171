import {
  asyncScheduler,
  mergeMap,
  type MonoTypeOperatorFunction,
  type SchedulerLike,
  takeUntil,
  throwError,
  timer,
} from 'rxjs';
import { warnOfUnknownOptions } from '../core/warnings.js';
import { requireDuration, requireFunction } from './arguments.js';

/**
 * Fails, and unsubscribes from the source, unless it has completed within `deadlineMs` of being subscribed. Unlike
 * with `timeout`, values buy no time, so a response that trickles is cut off too.
 *
 * ```text
 * source    --a--b--c|                      deadline(7)
 * result    --a--b-#
 * ```
 */
export function deadline<T>(
  deadlineMs: number,
  options: { error?: () => unknown; scheduler?: SchedulerLike } = {},
): MonoTypeOperatorFunction<T> {
  warnOfUnknownOptions('deadline', options, ['error', 'scheduler']);
  const { error = () => new Error(`Not complete within ${deadlineMs} ms`), scheduler = asyncScheduler } = options;
  requireDuration('deadline: deadlineMs', deadlineMs);
  requireFunction('deadline: error', error);

  return takeUntil(timer(deadlineMs, scheduler).pipe(mergeMap(() => throwError(error))));
}
