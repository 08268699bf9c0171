import { Observable } from 'rxjs';

/** Emits the result of `work`, and aborts it if it fails or is unsubscribed from first. */
export function abortable<T>(work: (signal: AbortSignal) => Promise<T>): Observable<T> {
  return new Observable((subscriber) => {
    const controller = new AbortController();
    let finished = false;
    work(controller.signal).then(
      (result) => {
        finished = true;
        subscriber.next(result);
        subscriber.complete();
      },
      (error: unknown) => subscriber.error(error),
    );
    return () => finished || controller.abort();
  });
}
