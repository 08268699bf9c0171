import { defer, type MonoTypeOperatorFunction, tap } from 'rxjs';

/** `finalize` for a stream of one result, but calling `action` before that result or error goes downstream. */
export function onSettled<T>(action: () => void): MonoTypeOperatorFunction<T> {
  return (source$) =>
    defer(() => {
      let settled = false;
      const settle = (): void => {
        if (settled) return;
        settled = true;
        action();
      };
      return source$.pipe(tap({ next: settle, error: settle, finalize: settle }));
    });
}
