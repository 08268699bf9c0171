import type { NgZone } from '@angular/core';
import { type MonoTypeOperatorFunction, Observable } from 'rxjs';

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
  /** For work of the app that the client subscribes to. */
  readonly toClient: <T>() => MonoTypeOperatorFunction<T>;
  /** For a stream of the client that feeds a signal, which needs no zone to be rendered. */
  readonly toSignal: <T>() => MonoTypeOperatorFunction<T>;
}

export function zonesOf(zone: NgZone): Zones {
  const outside: Run = (work) => zone.runOutsideAngular(work);
  const inside: Run = (work) => zone.run(work);
  return {
    outside,
    toApp: () => crossing(outside, inside),
    toClient: () => crossing(inside, outside),
    toSignal: () => crossing(outside, outside),
  };
}
