import { defer, firstValueFrom, fromEvent, map, type Observable, of, share, take, takeUntil } from 'rxjs';

/** A signal gets one listener, however many wait for it: Node warns past ten, and is slow with thousands. */
const abortEvents = new WeakMap<AbortSignal, Observable<unknown>>();

/** Emits once, when `signal` aborts or if it already has. */
export function aborted(signal: AbortSignal): Observable<unknown> {
  const event$ = abortEvents.get(signal) ?? fromEvent(signal, 'abort').pipe(take(1), share());
  abortEvents.set(signal, event$);
  return defer(() => (signal.aborted ? of(undefined) : event$));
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
