import { EMPTY, filter, ignoreElements, type Observable, takeUntil, tap } from 'rxjs';
import { singleFlight } from '../operators/single-flight.js';
import type { MailboxMessage } from '../wire/mailbox.js';
import type { MailboxDeps } from './deps.js';
import { type Outcome, sequentially } from './sequentially.js';
import { openSocket } from './state/state.js';

/**
 * Works on ephemeral messages one at a time, in order, and accepts each one that succeeds. It runs beside the durable
 * work, so neither delays the other.
 */
export function serveEphemerals({ state, state$, when, queues, options, report }: MailboxDeps): Observable<never> {
  const anyWaiting = (): boolean => state().listening && state().ephemeralDepth > 0;
  const quiesced$ = when(({ listening }) => !listening);
  const workOnWaiting$ = sequentially(queues.takeEphemerals, (message) => options.onEphemeral?.(message));

  function acceptOrReport(outcome: Outcome<MailboxMessage>): void {
    const { messageId } = outcome.task;
    if (outcome.failed) report({ type: 'fault', kind: 'ephemeral-failed', id: messageId, error: outcome.error });
    else openSocket(state())?.send({ type: 'ephemeral-accepted', messageId });
  }

  return state$.pipe(
    filter(anyWaiting),
    singleFlight(() => (anyWaiting() ? workOnWaiting$.pipe(takeUntil(quiesced$)) : EMPTY)),
    tap(acceptOrReport),
    ignoreElements(),
  );
}
