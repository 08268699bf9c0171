import { isObservable, Observable, Subscription } from 'rxjs';

export function isPromiseLike(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | undefined)?.then === 'function';
}

/**
 * Runs a callback of the app, and emits once when its work is done: when it returns, when its promise resolves, or
 * when its Observable completes, even one that a promise resolved to. The value is what it returned, resolved to or
 * emitted last. Synchronous work finishes synchronously.
 */
export function runWork(work: () => unknown): Observable<unknown> {
  return new Observable((subscriber) => {
    const running = new Subscription();
    const fail = (error: unknown): void => subscriber.error(error);
    const finish = (value: unknown): void => {
      subscriber.next(value);
      subscriber.complete();
    };
    const follow = (result: unknown): void => {
      if (isPromiseLike(result)) return void result.then(follow, fail);
      if (!isObservable(result)) return finish(result);
      if (running.closed) return;
      let last: unknown;
      running.add(result.subscribe({ next: (value) => (last = value), error: fail, complete: () => finish(last) }));
    };
    follow(work());
    return running;
  });
}
