import { BehaviorSubject, defer, finalize, first, switchMap } from 'rxjs';
import type { Client } from '../../../client/api.js';
import { SealstreamError } from '../../../core/errors.js';

/** Gives each tab its own `consume`. The tab that asked first is served, and the others wait their turn. */
export function consumerQueue(consume: Client['consume']): () => Client['consume'] {
  const queue$ = new BehaviorSubject<readonly symbol[]>([]);

  return () => {
    const tab = Symbol();
    return (handler) =>
      defer(() => {
        if (queue$.value.includes(tab)) {
          const message = 'This tab has a consumer already. To watch its messages, use messages$';
          throw new SealstreamError('CONSUMER_EXISTS', message);
        }
        queue$.next([...queue$.value, tab]);
        return queue$.pipe(
          first(([head]) => head === tab),
          switchMap(() => consume(handler)),
          finalize(() => queue$.next(queue$.value.filter((other) => other !== tab))),
        );
      });
  };
}
