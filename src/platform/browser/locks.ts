import { Observable, take } from 'rxjs';

/**
 * Emits once it has the Web Lock, and holds it until unsubscribed. It never steals one: a frozen holder keeps its files
 * open, and may carry on.
 */
export function holding(name: string): Observable<void> {
  return new Observable((subscriber) => {
    const waiting = new AbortController();
    const hold = (): Promise<void> =>
      new Promise((release) => {
        subscriber.add(() => release());
        subscriber.next();
      });
    navigator.locks.request(name, { signal: waiting.signal }, hold).catch((error) => subscriber.error(error));
    return () => waiting.abort();
  });
}

/** Emits when the lock's holder lets go, or dies. No other event tells of a tab or a worker that has crashed. */
export const released = (name: string): Observable<void> => holding(name).pipe(take(1));

export const uniqueName = (): string => `sealstream/tab/${crypto.randomUUID()}`;
