import { forkJoin, Observable } from 'rxjs';
import { firstUnlessAborted } from '../../../core/abort.js';
import { MINUTE_MS } from '../../../core/durations.js';
import { asSealstreamError } from '../../../core/errors.js';
import type { SentFile } from '../../../store/sends.js';
import type { Tx } from '../../client-store.js';
import type { Uses } from '../../core.js';
import { type JobType, queueJob } from '../../outbox/jobs.js';
import { endJob } from '../../outbox/settle.js';
import { LocalFiles } from './local-files.js';
import { attachmentCalls, type TransferDeps } from './requests.js';

/** The outbox queue that tells the Relay what became of uploaded files. */
export const CLEAN_UP = 'files';

/** A message that left this much later than its files would outlive them on the Relay. */
const LATE_MS = MINUTE_MS;

export function queueFileJob(
  deps: Uses<'self' | 'store' | 'events'>,
  tx: Tx,
  kind: 'remove-files' | 'renew-files',
  files: readonly SentFile[],
): void {
  queueJob(deps, tx, { kind, queue: CLEAN_UP, serial: deps.store.nextSerial(), accountId: deps.self.accountId, files });
}

/**
 * When a send ends, deletes its local files, unless the history keeps them. The Relay drops those of one that reached
 * nobody, and renews a late one's.
 */
export function cleanUpAfterSends(deps: TransferDeps, local: LocalFiles): void {
  const { store, events, outbox, request } = deps;

  const jobThatCalls = (what: 'remove' | 'complete'): JobType => ({
    onGivenUp: (tx, job) => endJob(deps, tx, job),
    async perform(job, call) {
      const tell = ({ id }: SentFile): Observable<unknown> =>
        request(1, (signal) => attachmentCalls(deps.relay)[what]({ attachmentId: id }, { ...call, signal }));
      try {
        await firstUnlessAborted(forkJoin((job.files ?? []).map(tell)), call.signal);
      } catch (error) {
        if (asSealstreamError(error).retryable) throw error;
        if (what === 'complete') deps.report(error);
      }
      await store.write((tx) => endJob(deps, tx, job));
    },
  });
  outbox.define({ 'remove-files': jobThatCalls('remove'), 'renew-files': jobThatCalls('complete') });

  events.inCommit.sendEnded.listen((tx, { send, hasFailed }) => {
    const { files, uploadedAt } = send;
    if (!files) return;
    // Deleting a large file holds up the disk's next sync, so it does not come before the message has left.
    const unkept = files.filter(({ id }) => !tx.keptFiles.has(id));
    tx.afterCommit(() => void local.remove(unkept));
    if (hasFailed && !outbox.deps.departures.mayHaveLeft(tx, send)) queueFileJob(deps, tx, 'remove-files', files);
    else if (uploadedAt !== undefined && tx.stamp - uploadedAt > LATE_MS && !hasFailed)
      queueFileJob(deps, tx, 'renew-files', files);
  });
}
