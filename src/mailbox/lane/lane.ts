import { catchError, EMPTY, finalize, ignoreElements, type Observable } from 'rxjs';
import { singleFlight } from '../../operators/single-flight.js';
import type { Context } from '../context.js';
import type { Intake } from '../intake.js';
import { isFinal, reasonOf } from '../reasons.js';
import { type Job, nextJob } from '../state/next-job.js';
import { workBurst } from './burst.js';
import { serveEphemerals } from './ephemerals.js';
import { workPull } from './pull.js';
import { acknowledgeByHttp } from './requests.js';
import { workWake } from './wake.js';

/**
 * Does one job at a time, each with its requests and its work. That alone gives one acknowledgment in flight (A1),
 * one handler at a time (M4), and pulls only between batches (B1).
 */
export function lane(context: Context, intake: Intake): Observable<never> {
  const { record, state, state$ } = context;

  function perform(job: Job): Observable<unknown> {
    record({ type: 'jobStarted' });
    switch (job.type) {
      case 'burst':
        return workBurst(context, intake);
      case 'pull':
        return workPull(context, intake, job.cursor);
      case 'wake':
        return workWake(context, intake, job.wake);
      case 'ephemerals':
        return serveEphemerals(context, intake);
      case 'acknowledge':
        record({ type: 'owedTaken' });
        return acknowledgeByHttp(context, { messageIds: job.messageIds, receiptIds: [] });
    }
  }

  /** The job has reported and recorded the failure, so a wait will bring the retry, unless none can help. */
  function requestFailed(error: unknown): Observable<never> {
    if (isFinal(reasonOf(error))) context.stop(reasonOf(error));
    return EMPTY;
  }

  return state$.pipe(
    singleFlight(() => {
      const job = nextJob(state());
      if (!job) return EMPTY;
      return perform(job).pipe(
        catchError(requestFailed),
        finalize(() => record({ type: 'jobEnded' })),
      );
    }),
    ignoreElements(),
  );
}
