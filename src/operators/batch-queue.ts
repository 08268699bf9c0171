import { defer, map, merge, type Observable, type OperatorFunction, startWith, Subject, switchMap, tap } from 'rxjs';
import { boundedQueue, EMPTY_QUEUE, type QueueView } from './bounded-queue.js';
import { onSettled } from './on-settled.js';

export interface BatchQueueLimits<T> {
  /** How many items may wait. */
  readonly capacity: number;
  /** How many counted items a batch may have. */
  readonly countedPerBatch: number;
  readonly isCounted: (item: T) => boolean;
}

/** A batch queue, as it stands after a change. */
export interface BatchQueueView<T> extends Omit<QueueView<T>, 'take'> {
  readonly running: readonly T[];
  /** The counted items among `waiting` and `running`: at most `capacity + countedPerBatch`. */
  readonly held: number;
  /**
   * Runs `work` on the oldest items that wait, or on `items`, which bypass the queue. Either way the batch ends before
   * the first counted item over the limit. It is held until `work` emits its result, fails or is unsubscribed from.
   * Fails if a batch is running already.
   */
  readonly run: <R>(work: (batch: readonly T[]) => Observable<R>, items?: readonly T[]) => Observable<R>;
}

/**
 * A `boundedQueue` that also owns the batch being worked on, so that one bound covers both. The source emits streams
 * of bursts. Each new stream replaces the last and starts with an empty queue, while a running batch stays counted.
 *
 * ```text
 * bursts    -[a,b]---[c,d]---------         capacity: 2, countedPerBatch: 1
 * run()     ----x---------|
 * waiting   -ab-b----bc------------
 * running   ----a---------∅--------
 * held      -2-------3----2--------
 * ```
 */
export function batchQueue<T>({
  capacity,
  countedPerBatch,
  isCounted,
}: BatchQueueLimits<T>): OperatorFunction<Observable<readonly T[]>, BatchQueueView<T>> {
  const count = (items: readonly T[]): number => items.reduce((sum, item) => (isCounted(item) ? sum + 1 : sum), 0);

  function withinLimit(items: readonly T[]): readonly T[] {
    let counted = 0;
    const excess = items.findIndex((item) => isCounted(item) && ++counted > countedPerBatch);
    return excess === -1 ? items : items.slice(0, excess);
  }

  return (streams$) =>
    defer(() => {
      const batchChanges$ = new Subject<{ dropped: readonly T[] }>();
      let queue: QueueView<T> = EMPTY_QUEUE;
      let running: readonly T[] | undefined;

      function setRunning(batch: readonly T[] | undefined): void {
        running = batch;
        batchChanges$.next({ dropped: [] });
      }

      const run: BatchQueueView<T>['run'] = (work, items) =>
        defer(() => {
          if (running) throw new Error('batchQueue: a batch is running already');
          const batch = withinLimit(items ?? queue.waiting);
          if (items || batch.length === 0) setRunning(batch);
          else {
            // Set first, so that the view which `take` emits counts these items as running.
            running = batch;
            queue.take(batch.length);
          }
          return defer(() => work(batch)).pipe(onSettled(() => setRunning(undefined)));
        });

      const queueChanges$ = streams$.pipe(
        switchMap((bursts$) => bursts$.pipe(boundedQueue({ capacity }), startWith(EMPTY_QUEUE))),
        tap((view) => (queue = view)),
      );
      return merge(batchChanges$, queueChanges$).pipe(
        map(({ dropped }) => {
          const { waiting } = queue;
          const batch = running ?? [];
          return { waiting, running: batch, dropped, held: count(waiting) + count(batch), run };
        }),
      );
    });
}
