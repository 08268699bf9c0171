import { defer, EMPTY, filter, type Observable, takeUntil } from 'rxjs';
import { singleFlight } from '../operators/single-flight.js';
import type { MailboxMessage } from '../wire/mailbox.js';
import type { MailboxDeps } from './deps.js';
import { sequentially } from './sequentially.js';
import { openSocket } from './state/state.js';

/**
 * Works on ephemeral messages one at a time, in order, and accepts each one that succeeds. It runs beside the durable
 * work, so neither delays the other.
 */
export function serveEphemerals({ state, state$, when, queues, options, report }: MailboxDeps): Observable<never> {
  const anyWaiting = (): boolean => state().listening && state().ephemeralDepth > 0;
  const quiesced$ = when(({ listening }) => !listening);
  const workOnWaiting$ = defer(() => {
    const taken = [...queues.takeEphemerals()];
    return sequentially<MailboxMessage>({
      next: () => taken.shift(),
      work: (message) => options.onEphemeral?.(message),
      succeeded: ({ messageId }) => openSocket(state())?.send({ type: 'ephemeral-accepted', messageId }),
      failed: ({ messageId }, error) => report({ type: 'fault', kind: 'ephemeral-failed', id: messageId, error }),
    });
  });

  return state$.pipe(
    filter(anyWaiting),
    singleFlight(() => (anyWaiting() ? workOnWaiting$.pipe(takeUntil(quiesced$)) : EMPTY)),
  );
}
