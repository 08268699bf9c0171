import { defer, firstValueFrom, fromEvent, map, type Observable, of, take, takeUntil } from 'rxjs';

/** Emits once, when `signal` aborts or if it already has. */
export function aborted(signal: AbortSignal): Observable<unknown> {
  return defer(() => (signal.aborted ? of(undefined) : fromEvent(signal, 'abort').pipe(take(1))));
}

/** Fails with the signal's reason when it aborts. */
export function failOnAbort(signal: AbortSignal): Observable<never> {
  return aborted(signal).pipe(
    map(() => {
      throw signal.reason;
    }),
  );
}

/** The first value of `source$`. An abort unsubscribes from it, and rejects with the signal's reason. */
export function firstUnlessAborted<T>(source$: Observable<T>, signal: AbortSignal): Promise<T> {
  return firstValueFrom(source$.pipe(takeUntil(failOnAbort(signal))));
}
