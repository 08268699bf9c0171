import { catchError, EMPTY, filter, finalize, ignoreElements, type Observable } from 'rxjs';
import { singleFlight } from '../../operators/single-flight.js';
import type { MailboxDeps } from '../deps.js';
import { isFinal, reasonOf } from '../reasons.js';
import { type Operation, nextOperation } from '../state/next-operation.js';
import { workBurst } from './burst.js';
import { workPull } from './pull.js';
import { acknowledgeByHttp } from './requests.js';
import { workWake } from './wake.js';

/**
 * Runs one operation at a time, each with its requests and its work. So at most one acknowledgment is in flight, one
 * durable handler runs at a time, and pulls start only between batches.
 */
export function runOperations(deps: MailboxDeps): Observable<never> {
  const { record, state, state$ } = deps;

  function perform(operation: Operation): Observable<unknown> {
    record({ type: 'operationStarted' });
    switch (operation.type) {
      case 'burst':
        return workBurst(deps);
      case 'pull':
        return workPull(deps, operation.cursor);
      case 'wake':
        return workWake(deps, operation.wake);
      case 'acknowledge':
        record({ type: 'pendingAcksTaken' });
        return acknowledgeByHttp(deps, { messageIds: operation.messageIds, receiptIds: [] });
    }
  }

  /** The operation has already reported the failure and scheduled the retry. Only a final reason is left to handle. */
  function requestFailed(error: unknown): Observable<never> {
    if (isFinal(reasonOf(error))) deps.stop(reasonOf(error));
    return EMPTY;
  }

  return state$.pipe(
    filter((current) => !current.operation && nextOperation(current) !== undefined),
    singleFlight(() => {
      const operation = nextOperation(state());
      if (!operation) return EMPTY;
      return perform(operation).pipe(
        catchError(requestFailed),
        finalize(() => record({ type: 'operationEnded' })),
      );
    }),
    ignoreElements(),
  );
}
