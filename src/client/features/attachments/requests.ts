import { defer, identity, Observable, Subject, tap } from 'rxjs';
import { asSealstreamError, SealstreamError } from '../../../core/errors.js';
import type { Runtime } from '../../../core/runtime.js';
import { RECONNECT_FIRST_CEILING_MS, RECONNECT_MAX_CEILING_MS } from '../../../mailbox/limits.js';
import { retryWithBackoff } from '../../../operators/retry-with-backoff.js';
import { slots } from '../../../operators/slots.js';
import { abortable } from '../../../transport/abortable.js';
import { REQUEST_DEADLINE_MS } from '../../../transport/limits.js';
import type { RelayCalls } from '../../../transport/relay-server.js';
import type { Transfer } from '../../api.js';
import { PARTS_IN_FLIGHT } from '../../limits.js';
import type { Needs } from '../parts.js';

/** Runs one request of a transfer, and tries it up to `tries` times. It is cold, and aborts when unsubscribed from. */
export type TransferRequest = <T>(tries: number, request: (signal: AbortSignal) => Promise<T>) => Observable<T>;

const SLOW_MS = REQUEST_DEADLINE_MS / 2;
const QUICK_MS = SLOW_MS / PARTS_IN_FLIGHT;

/** The requests of all a client's transfers share slots of their own. */
export function transferRequests({ scheduler, random }: Runtime): TransferRequest {
  const [inSlot, alone] = [slots(PARTS_IN_FLIGHT), slots(1)];
  // Parts that share a slow link would all miss their deadline, so there they go one at a time.
  let isSlow = false;

  function timed<T>(request$: Observable<T>): Observable<T> {
    return defer(() => {
      const startedAt = scheduler.now();
      const judge = (): void => void (isSlow = scheduler.now() - startedAt > (isSlow ? QUICK_MS : SLOW_MS));
      return request$.pipe(tap({ next: judge, error: () => isSlow || judge() }));
    });
  }

  return (tries, request) =>
    defer(() => {
      let failures = 0;
      return defer(() => timed(abortable(request)).pipe(inSlot, isSlow ? alone : identity)).pipe(
        retryWithBackoff({
          ...{ firstCeilingMs: RECONNECT_FIRST_CEILING_MS, maxCeilingMs: RECONNECT_MAX_CEILING_MS, random, scheduler },
          retryIf: (error) => asSealstreamError(error).retryable && ++failures < tries,
          minWaitMs: (error) => asSealstreamError(error).retryAfterMs,
        }),
      );
    });
}

export function attachmentCalls({ attachments }: RelayCalls): NonNullable<RelayCalls['attachments']> {
  if (attachments) return attachments;
  throw new SealstreamError('UNSUPPORTED', 'The relay does not offer attachments');
}

export type TransferDeps = Needs<
  'self' | 'runtime' | 'store' | 'files' | 'events' | 'relay' | 'call' | 'report' | 'outbox'
> & {
  readonly request: TransferRequest;
  readonly transfers$: Subject<Transfer>;
};
