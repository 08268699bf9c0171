import { Observable } from 'rxjs';
import { awaitResult, isPending } from '../core/work.js';

export interface Steps<T> {
  /** Gives the next task once the one before has finished, and undefined when there is none. */
  readonly next: () => T | undefined;
  /** A callback of the app. */
  readonly work: (task: T) => unknown;
  readonly succeeded: (task: T, value: unknown) => void;
  readonly failed: (task: T, error: unknown) => void;
}

/**
 * Works on one task at a time, and completes after the last. Unsubscribing abandons the running task, and starts no other.
 * It differs from `concatMap` in costing a task no subscription and no emission: synchronous work runs in a plain loop.
 */
export function sequentially<T>({ next, work, succeeded, failed }: Steps<T>): Observable<never> {
  return new Observable((subscriber) => {
    let isLooping = false;
    let isWaiting = false;

    function waitFor(task: T, result: unknown): void {
      const endWith = (tell: Steps<T>['succeeded']) => (outcome: unknown) => {
        if (subscriber.closed) return;
        try {
          tell(task, outcome);
          isWaiting = false;
          if (!isLooping) loop();
        } catch (error) {
          subscriber.error(error);
        }
      };
      isWaiting = true;
      awaitResult(result, subscriber, endWith(succeeded), endWith(failed));
    }

    function start(task: T): void {
      let result: unknown;
      try {
        result = work(task);
        if (isPending(result)) return waitFor(task, result);
      } catch (error) {
        isWaiting = false;
        return subscriber.closed ? undefined : failed(task, error);
      }
      if (!subscriber.closed) succeeded(task, result);
    }

    function loop(): void {
      isLooping = true;
      while (!subscriber.closed && !isWaiting) {
        const task = next();
        if (task === undefined) subscriber.complete();
        else if (!subscriber.closed) start(task);
      }
      isLooping = false;
    }
    loop();
  });
}
