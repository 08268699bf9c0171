import {
  concat,
  concatAll,
  concatMap,
  count,
  filter,
  forkJoin,
  map,
  merge,
  mergeAll,
  Observable,
  takeUntil,
  tap,
} from 'rxjs';
import { firstUnlessAborted } from '../../../core/abort.js';
import { hasCode, SealstreamError } from '../../../core/errors.js';
import { free } from '../../../core/free.js';
import type { Job } from '../../../store/jobs.js';
import type { Send, SentFile } from '../../../store/sends.js';
import type { RelayCall } from '../../../transport/relay-server.js';
import { layoutOf, paddedSize } from '../../../wire/attachments.js';
import type { Tx } from '../../client-store.js';
import { PARTS_IN_FLIGHT, UPLOAD_TRIES } from '../../limits.js';
import { type JobType, queueJob } from '../../outbox/jobs.js';
import { continueSend, failSendOf } from '../../outbox/sends.js';
import { endJob } from '../../outbox/settle.js';
import { messageJob } from '../messages/admit.js';
import { CLEAN_UP } from './clean-up.js';
import { checkSizes } from './input.js';
import { LocalFiles } from './local-files.js';
import { attachmentCalls, type TransferDeps } from './requests.js';

/** A retry would fail the same way. `ATTACHMENT_EXPIRED` is not among them: a restored Relay can be given the file anew. */
const PERMANENT = [
  'ATTACHMENT_TOO_LARGE',
  'ATTACHMENT_QUOTA_EXCEEDED',
  'ATTACHMENT_UNREADABLE',
  'ATTACHMENT_INVALID',
  'REQUEST_TOO_LARGE',
  'UNSUPPORTED',
  'DEVICE_REVOKED',
];

/**
 * Gets the files of one send to the Relay, less the parts that it has. Room for all of them is reserved first.
 *
 *     limit ─▶ create each ─▶ upload the missing parts ─▶ complete each
 */
export function upload(
  deps: TransferDeps,
  local: LocalFiles,
  { clientMessageId, files = [] }: Partial<Pick<Send, 'clientMessageId' | 'files'>>,
  call: RelayCall,
): Observable<unknown> {
  const { request, transfers$ } = deps;
  const relay = attachmentCalls(deps.relay);

  const create = (file: SentFile): Observable<{ file: SentFile; stored: ReadonlySet<number> }> =>
    request(1, (signal) =>
      relay.create({ attachmentId: file.id, paddedSize: paddedSize(file.size) }, { ...call, signal }),
    ).pipe(map((stored) => ({ file, stored: new Set(stored) })));

  function missingParts(file: SentFile, stored: ReadonlySet<number>): Observable<unknown>[] {
    const { id, size } = file;
    const count = layoutOf(paddedSize(size)).lastPart + 1;
    const missing = Array.from({ length: count }, (_, index) => index).filter((index) => !stored.has(index));
    let done = count - missing.length;
    const tell = (): void =>
      transfers$.next({ id, direction: 'up', bytes: Math.floor((size * done) / count), size, clientMessageId });
    async function send(index: number, signal: AbortSignal): Promise<void> {
      const bytes = await local.part(file, index);
      await relay.upload({ attachmentId: id, index, bytes }, { ...call, signal });
      free(bytes);
    }
    tell();
    return missing.map((index) =>
      request(UPLOAD_TRIES, (signal) => send(index, signal)).pipe(tap(() => (done++, tell()))),
    );
  }

  const parts$ = request(1, (signal) => relay.limit({ signal })).pipe(
    tap((maxBytes) => checkSizes(files, maxBytes)),
    concatMap(() => forkJoin(files.map(create))),
    concatAll(),
    concatMap(({ file, stored }) => missingParts(file, stored)),
    mergeAll(PARTS_IN_FLIGHT),
  );
  const completions = files.map(({ id }) =>
    request(UPLOAD_TRIES, (signal) => relay.complete({ attachmentId: id }, { ...call, signal })),
  );
  return concat(parts$, merge(...completions));
}

/** The job that a send with attachments starts as. When the Relay has them, the message joins its recipient's queue. */
export function uploadJob(deps: TransferDeps, local: LocalFiles): JobType {
  const { store, events, outbox } = deps;

  function release(tx: Tx, job: Job, send: Send): void {
    if (!tx.jobs.delete(job.seq)) return;
    queueJob(deps, tx, { ...messageJob(deps, send), createdAt: job.createdAt, since: job.since });
    continueSend(deps, tx, send.serial, (latest) => ({ ...latest, uploadedAt: tx.stamp }));
  }

  return {
    onGivenUp: (tx, job, error) => failSendOf(deps, tx, job, error),
    async perform(job, call) {
      // What a cancelled send took of the quota is given back first.
      await outbox.tried(CLEAN_UP);
      const send = store.read().sends.get(job.serial);
      try {
        if (!send)
          throw new SealstreamError('ATTACHMENT_UNREADABLE', 'A send was given up: its row in the store is damaged');
        if (send.finished) return await store.write((tx) => endJob(deps, tx, job));
        const withdrawn$ = events.sendEnded$.pipe(filter(({ serial }) => serial === job.serial));
        await firstUnlessAborted(upload(deps, local, send, call).pipe(takeUntil(withdrawn$), count()), call.signal);
        await store.write((tx) => release(tx, job, send));
      } catch (error) {
        if (!hasCode(error, ...PERMANENT)) throw error;
        await store.write((tx) => failSendOf(deps, tx, job, error));
      }
    },
  };
}
