import { concat, defer, EMPTY, finalize, isObservable, NEVER, Subject, takeUntil } from 'rxjs';
import { isPromiseLike } from '../../core/work.js';
import type { Machine } from '../machine.js';
import type { RealWork } from '../real-work.js';

export interface AppCode {
  /** Gives the same callback, but one that the harness knows to be running, and that dies with its client. */
  readonly watched: <F>(callback: F) => F;
  readonly crashed: () => void;
}

export function appCode(machine: Machine, real: RealWork): AppCode {
  const running = new Set<() => void>();
  const crashed$ = new Subject<void>();

  function started(): () => void {
    const ended = real.handlerStarted();
    const end = (): void => {
      running.delete(end);
      ended();
    };
    running.add(end);
    return end;
  }

  function follow(result: unknown): unknown {
    if (!machine.isAlive()) return NEVER;
    if (isPromiseLike(result)) return Promise.resolve(result).finally(started()).then(follow);
    if (!isObservable(result)) return result;
    // A crash unsubscribes from the work, which must not pass for its completion.
    const work$ = defer(() => result.pipe(finalize(started()), takeUntil(crashed$)));
    return concat(
      work$,
      defer(() => (machine.isAlive() ? EMPTY : NEVER)),
    );
  }

  return {
    watched: <F>(callback: F) =>
      typeof callback === 'function'
        ? (((...args: unknown[]) => follow(machine.isAlive() && Reflect.apply(callback, undefined, args))) as F)
        : callback,
    crashed() {
      crashed$.next();
      running.forEach((end) => end());
    },
  };
}
