import { isObservable, Observable, Subscription } from 'rxjs';

export function isPromiseLike(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | undefined)?.then === 'function';
}

/** Whether a callback that returned this is still at work. */
export const isPending = (result: unknown): boolean => isPromiseLike(result) || isObservable(result);

/**
 * Waits for what a callback of the app returned: for its promise to resolve, or its Observable to complete, even one that
 * a promise resolved to. `finish` gets what it returned, resolved to or emitted last. `owner` holds the subscription.
 */
export function awaitResult(
  result: unknown,
  owner: Subscription,
  finish: (value: unknown) => void,
  fail: (error: unknown) => void,
): void {
  if (isPromiseLike(result)) return void result.then((value) => awaitResult(value, owner, finish, fail), fail);
  if (!isObservable(result)) return finish(result);
  if (owner.closed) return;
  let last: unknown;
  owner.add(result.subscribe({ next: (value) => (last = value), error: fail, complete: () => finish(last) }));
}

/** Runs a callback of the app, and emits once when its work is done. Synchronous work finishes synchronously. */
export function runWork(work: () => unknown): Observable<unknown> {
  return new Observable((subscriber) => {
    const running = new Subscription();
    const finish = (value: unknown): void => {
      subscriber.next(value);
      subscriber.complete();
    };
    awaitResult(work(), running, finish, (error) => subscriber.error(error));
    return running;
  });
}
