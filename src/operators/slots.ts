import { finalize, Observable } from 'rxjs';
import { requireCount } from './arguments.js';

/**
 * Makes an operator that many streams share, so that at most `count` of them run at once: first come, first served.
 * A stream is subscribed to only when it has a slot, and frees it when it ends or is unsubscribed from.
 *
 * ```text
 * const slot = slots(2)
 * a$.pipe(slot)   ----a|
 * b$.pipe(slot)   --------b|
 * c$.pipe(slot)   ·····----c|      · waits for a slot
 * ```
 */
export function slots(count: number): <T>(source: Observable<T>) => Observable<T> {
  requireCount('slots: count', count);
  const waiting = new Set<() => void>();
  let free = count;
  let admitting = false;

  // A loop, so that a long line of synchronous streams does not grow the stack.
  function admit(): void {
    if (admitting) return;
    admitting = true;
    for (const start of waiting) {
      if (free === 0) break;
      free--;
      waiting.delete(start);
      start();
    }
    admitting = false;
  }

  function release(): void {
    free++;
    admit();
  }

  return (source$) =>
    new Observable((subscriber) => {
      const start = (): void => void source$.pipe(finalize(release)).subscribe(subscriber);
      subscriber.add(() => waiting.delete(start));
      if (!subscriber.closed) waiting.add(start);
      admit();
    });
}
