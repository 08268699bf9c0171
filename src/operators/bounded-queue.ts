import { concat, ignoreElements, NEVER, Observable, type OperatorFunction, tap } from 'rxjs';
import { warnOfUnknownOptions } from '../core/warnings.js';
import { requireCount } from './arguments.js';

/** A bounded queue, as it stands after a change. */
export interface QueueView<T> {
  /** What waits, oldest first. */
  readonly waiting: readonly T[];
  /** What this change turned away. */
  readonly dropped: readonly T[];
  /** Removes the next batch: the oldest `count` items that wait at the time of the call, or all of them. */
  readonly take: (count?: number) => readonly T[];
}

/** The view before the first change. */
export const EMPTY_QUEUE: QueueView<never> = { waiting: [], dropped: [], take: () => [] };

/**
 * Holds up to `capacity` items until they are taken, and drops what arrives at a full queue. The source emits bursts:
 * arrays of items that arrived together. Emits a view after each change, and completes once all has been taken.
 *
 * ```text
 * source    -[a]---[b,c,d]-----------|      capacity: 2
 * take()    ---x---------------x
 * waiting   -a-∅---bc----------∅-----|
 * dropped   -------d
 * ```
 */
export function boundedQueue<T>(options: { capacity: number }): OperatorFunction<readonly T[], QueueView<T>> {
  warnOfUnknownOptions('boundedQueue', options, ['capacity']);
  const { capacity } = options;
  requireCount('boundedQueue: capacity', capacity);

  return (bursts$) =>
    new Observable((subscriber) => {
      let waiting: readonly T[] = [];
      let sourceEnded = false;

      const show = (dropped: readonly T[] = []): void => subscriber.next({ waiting, dropped, take });
      const endIfDrained = (): void => {
        if (sourceEnded && waiting.length === 0) subscriber.complete();
      };

      function take(count = capacity): readonly T[] {
        requireCount('take: count', count);
        const batch = waiting.slice(0, count);
        waiting = waiting.slice(count);
        if (batch.length > 0) show();
        endIfDrained();
        return batch;
      }

      // A burst enters in parts, since an idle reader makes room as soon as it sees the first.
      function offer(burst: readonly T[]): void {
        let entered = 0;
        while (entered < burst.length && waiting.length < capacity) {
          const part = burst.slice(entered, entered + capacity - waiting.length);
          entered += part.length;
          waiting = waiting.concat(part);
          show();
        }
        if (entered < burst.length) show(burst.slice(entered));
      }

      const end = (): void => {
        sourceEnded = true;
        endIfDrained();
      };
      return concat(bursts$.pipe(tap({ next: offer, complete: end }), ignoreElements()), NEVER).subscribe(subscriber);
    });
}
