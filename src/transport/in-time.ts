import { catchError, type MonoTypeOperatorFunction, pipe, type SchedulerLike, take, throwError } from 'rxjs';
import { SealstreamError } from '../core/errors.js';
import { deadline } from '../operators/deadline.js';
import { REQUEST_DEADLINE_MS } from './limits.js';
import { timedOut, unreachable } from './responses.js';

/** H1. Whatever went wrong before there was an answer, the Relay was not reached. */
export function answeredInTime<T>(scheduler?: SchedulerLike): MonoTypeOperatorFunction<T> {
  return pipe(
    take(1),
    deadline(REQUEST_DEADLINE_MS, { error: timedOut, scheduler }),
    catchError((error: unknown) => throwError(() => (error instanceof SealstreamError ? error : unreachable(error)))),
  );
}
