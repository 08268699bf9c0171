import { Observable } from 'rxjs';
import { runWork } from '../core/work.js';

export type Outcome<T> =
  | { readonly task: T; readonly failed: false; readonly value: unknown }
  | { readonly task: T; readonly failed: true; readonly error: unknown };

/**
 * Runs `work` on one task at a time, and emits how each went. It differs from `concatMap` in taking a task only when
 * the one before has finished, and in running synchronous work in a plain loop.
 */
export function sequentially<T>(tasks: () => Iterable<T>, work: (task: T) => unknown): Observable<Outcome<T>> {
  return new Observable((subscriber) => {
    const remaining = tasks()[Symbol.iterator]();

    function resume(): void {
      while (!subscriber.closed) {
        const next = remaining.next();
        if (next.done) return subscriber.complete();
        if (subscriber.closed) return;
        const task = next.value;
        const running = runWork(() => work(task)).subscribe({
          next: (value) => subscriber.next({ task, failed: false, value }),
          error: (error: unknown) => subscriber.next({ task, failed: true, error }),
        });
        if (running.closed) continue;
        subscriber.add(running);
        return running.add(resume);
      }
    }
    resume();
  });
}
