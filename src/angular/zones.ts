import type { NgZone } from '@angular/core';
import { isObservable, type MonoTypeOperatorFunction, Observable } from 'rxjs';
import { isPromiseLike } from '../core/work.js';

type Run = <T>(work: () => T) => T;

function crossing<T>(runSource: Run, runSubscriber: Run): MonoTypeOperatorFunction<T> {
  return (source$) =>
    new Observable((subscriber) => {
      const subscription = runSource(() =>
        source$.subscribe({
          next: (value) => runSubscriber(() => subscriber.next(value)),
          error: (error) => runSubscriber(() => subscriber.error(error)),
          complete: () => runSubscriber(() => subscriber.complete()),
        }),
      );
      return () => runSource(() => subscription.unsubscribe());
    });
}

/**
 * The border between the app and the client. Under zone.js, the client's endless timers would keep the app from ever
 * being stable, and app code outside the zone would not be rendered. Without zone.js, all of these do nothing.
 */
export interface Zones {
  readonly outside: Run;
  /** For a stream of the client that the app subscribes to. */
  readonly toApp: <T>() => MonoTypeOperatorFunction<T>;
  /** Runs a handler of the app for the client. A promise stays one, since the client cannot cancel it, and waits. */
  readonly work: (handler: () => unknown) => unknown;
  /** For a stream of the client that feeds a signal, which needs no zone to be rendered. */
  readonly toSignal: <T>() => MonoTypeOperatorFunction<T>;
}

export function zonesOf(zone: NgZone): Zones {
  const outside: Run = (work) => zone.runOutsideAngular(work);
  const inside: Run = (work) => zone.run(work);
  const leaving = (result: unknown): unknown => {
    if (isPromiseLike(result)) return result.then(leaving);
    return isObservable(result) ? result.pipe(crossing(inside, outside)) : result;
  };
  return {
    outside,
    toApp: () => crossing(outside, inside),
    work: (handler) => leaving(inside(handler)),
    toSignal: () => crossing(outside, outside),
  };
}
