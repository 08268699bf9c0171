import { Observable, type OperatorFunction } from 'rxjs';
import { CREDIT_VALUES, WINDOW_VALUES } from './limits.js';

/**
 * Lets a window of values through, and half a window more for each credit. Up to `backlog` values wait for that. Past
 * it the oldest go, and the next value to leave counts them. The completion waits behind the values.
 */
export function paced<T>(
  credits$: Observable<unknown>,
  backlog: number,
): OperatorFunction<T, { value: T; missed?: number }> {
  return (source$) =>
    new Observable((subscriber) => {
      const waiting: T[] = [];
      let room = WINDOW_VALUES;
      let missed = 0;
      let ended = false;

      const drain = (): void => {
        for (; room > 0 && waiting.length > 0; room--, missed = 0) {
          subscriber.next({ value: waiting.shift() as T, ...(missed > 0 && { missed }) });
        }
        if (ended && waiting.length === 0) subscriber.complete();
      };

      subscriber.add(
        credits$.subscribe(() => {
          room = Math.min(room + CREDIT_VALUES, WINDOW_VALUES);
          drain();
        }),
      );
      return source$.subscribe({
        next: (value) => {
          if (waiting.push(value) > backlog) missed += waiting.splice(0, 1).length;
          drain();
        },
        error: (error) => subscriber.error(error),
        complete: () => {
          ended = true;
          drain();
        },
      });
    });
}
