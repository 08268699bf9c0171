import {
  defer,
  finalize,
  ignoreElements,
  merge,
  mergeMap,
  type ObservableInput,
  type OperatorFunction,
  Subject,
  tap,
} from 'rxjs';
import { requireFunction } from './arguments.js';

/**
 * Runs `project` for one value at a time. Of the values that arrive during a flight, only the latest waits for its
 * turn: `concatMap` would keep them all, and `exhaustMap` none. A flight that feeds the source does not grow the stack.
 *
 * ```text
 * source    -a-b-c-------d|
 * flight     ----x|                         for each value
 * result    -----a----c------d|
 * ```
 */
export function singleFlight<T, R>(project: (value: T) => ObservableInput<R>): OperatorFunction<T, R> {
  requireFunction('singleFlight: project', project);

  return (source$) =>
    defer(() => {
      const launches$ = new Subject<T>();
      let waiting: { value: T } | undefined;
      let inFlight = false;
      let launching = false;
      let sourceEnded = false;

      function launch(): void {
        if (launching) return;
        launching = true;
        while (waiting && !inFlight) {
          const { value } = waiting;
          waiting = undefined;
          inFlight = true;
          launches$.next(value);
        }
        launching = false;
        if (sourceEnded && !waiting) launches$.complete();
      }

      const arrive = (value: T): void => {
        waiting = { value };
        launch();
      };
      const land = (): void => {
        inFlight = false;
        launch();
      };
      const end = (): void => {
        sourceEnded = true;
        launch();
      };

      return merge(
        launches$.pipe(mergeMap((value) => defer(() => project(value)).pipe(finalize(land)))),
        source$.pipe(tap({ next: arrive, complete: end }), ignoreElements()),
      );
    });
}
