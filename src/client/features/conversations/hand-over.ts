import { filter, race, startWith, timer } from 'rxjs';
import { firstUnlessAborted } from '../../../core/abort.js';
import { type Bytes, fromBase64, toBase64 } from '../../../core/bytes.js';
import { MINUTE_MS } from '../../../core/durations.js';
import { asSealstreamError, SealstreamError } from '../../../core/errors.js';
import { ArchiveCipher, COST } from '../../../protocol/archive.js';
import { readPayloadOfKind, writePayload } from '../../../protocol/content.js';
import { newBoxKey } from '../../../protocol/secret-box.js';
import type { Job } from '../../../store/jobs.js';
import type { RelayCall } from '../../../transport/relay-server.js';
import type { Tx } from '../../client-store.js';
import { RETRY_COPY_LIFETIME_MS } from '../../limits.js';
import { type JobType, queueControl, queueJob } from '../../outbox/jobs.js';
import type { FileTransfers } from '../attachments/attachments.js';
import { queueFileJob } from '../attachments/clean-up.js';
import { checkSizes, readPointers } from '../attachments/input.js';
import type { Needs } from '../parts.js';
import { archiveChunks, entryRecords } from './export.js';
import { importArchive } from './import.js';
import { historyNoticeFor } from './states.js';

/** The history travels as several archives, since each is held in memory whole. */
const PART_CHARACTERS = 1024 * 1024;
const MAX_PART_BYTES = 32 * 1024 * 1024;
/** Mail whose handler keeps failing holds the history up for no longer than this. */
const EARLIER_MAIL_WAIT_MS = MINUTE_MS;
const QUEUE = 'history';

type Deps = Needs<'self' | 'config' | 'runtime' | 'store' | 'events' | 'report' | 'withKeys' | 'inbox' | 'outbox'>;

/** A step is tried again for as long as that may help. */
function jobOf(deps: Deps, step: (job: Job, call: RelayCall) => Promise<void>): JobType {
  function onGivenUp(tx: Tx, { seq }: Job, { code, message }: SealstreamError): void {
    tx.jobs.delete(seq);
    tx.afterCommit(() => deps.report(new SealstreamError(code, `A new device misses some of the history. ${message}`)));
  }
  return {
    lifetimeMs: RETRY_COPY_LIFETIME_MS,
    onGivenUp,
    perform: (job, call) =>
      step(job, call).catch((thrown: unknown) => {
        const error = asSealstreamError(thrown);
        if (error.retryable || call.signal.aborted) throw error;
        return deps.store.write((tx) => onGivenUp(tx, job, error));
      }),
  };
}

/** A device that has made a link code gives the history to the device that joins by it, if both keep one. */
export function handingOver(deps: Deps, files: FileTransfers): void {
  const { self, config, runtime, store, events, inbox, outbox } = deps;
  const { accountId, account } = self;
  const queue = (tx: Tx, job: Pick<Job, 'kind' | 'deviceId' | 'position' | 'payload'>): void =>
    queueJob(deps, tx, { ...job, queue: QUEUE, serial: store.nextSerial(), accountId });

  /** Earlier mail reaches the new device only through the history. What has failed so far is not in that yet. */
  function earlierMailHandled({ signal }: RelayCall): Promise<unknown> {
    const last = store.read().inbox.lastSeq();
    const isHandled = (): boolean => !store.read().inbox.nextPending(0, last, { withMessages: true, retries: false });
    const handled$ = store.committed$.pipe(startWith(undefined), filter(isHandled));
    return firstUnlessAborted(race(handled$, timer(EARLIER_MAIL_WAIT_MS, runtime.scheduler)), signal);
  }

  async function sendPart(job: Job, call: RelayCall): Promise<void> {
    if (job.position === undefined) await earlierMailHandled(call);
    const { deviceId = 0 } = job;
    const records: string[] = [];
    let [position, characters] = [job.position, 0];
    for (const record of entryRecords(deps, position)) {
      position = record.position;
      // The new device is sent its own copy of such a message, if it ever leaves.
      if (record.entry.state === 'pending' || record.entry.state === 'failed') continue;
      const json = JSON.stringify(record);
      records.push(json);
      characters += json.length;
      if (characters >= PART_CHARACTERS) break;
    }
    if (records.length === 0) return void (await store.write((tx) => tx.jobs.delete(job.seq)));

    const passphrase = newBoxKey();
    const chunks: Bytes[] = [];
    const cipher = await runtime.hold(ArchiveCipher.create(passphrase, COST.randomKey));
    for await (const chunk of archiveChunks(deps, cipher, records)) chunks.push(chunk);
    const file = await files.upload(new Blob(chunks), call);

    await store.write((tx) => {
      tx.jobs.delete(job.seq);
      queueControl(deps, tx, { kind: 'archive', from: account, file, passphrase }, [historyNoticeFor(self, deviceId)]);
      if (characters >= PART_CHARACTERS) queue(tx, { kind: job.kind, deviceId, position });
    });
  }

  async function importPart(job: Job, call: RelayCall): Promise<void> {
    const payload = readPayloadOfKind('archive', fromBase64(job.payload ?? ''));
    if (config.history && payload) {
      const { file, passphrase } = payload.content;
      checkSizes([file], MAX_PART_BYTES);
      await importArchive(deps, await files.download(file, call), passphrase);
    }
    await store.write((tx) => {
      tx.jobs.delete(job.seq);
      // It would keep what is erased later, and count against the account's quota.
      if (payload)
        queueFileJob(deps, tx, 'remove-files', [{ id: payload.content.file.id, size: payload.content.file.size }]);
    });
  }

  outbox.define({ 'send-history': jobOf(deps, sendPart), 'import-history': jobOf(deps, importPart) });
  events.inCommit.historyAsked.listen((tx, { deviceId, linkId }) => {
    const linkIds = tx.settings.get('linkIds') ?? [];
    if (!config.history || !linkIds.includes(linkId)) return;
    tx.settings.set(
      'linkIds',
      linkIds.filter((other) => other !== linkId),
    );
    queue(tx, { kind: 'send-history', deviceId });
  });
  inbox.handle({
    archive: {
      // As a job, so that mail does not wait for the download.
      accept(tx, { content: { kind, from, file, passphrase }, arrival: { sender } }) {
        const [pointer] = readPointers(file).pointers;
        if (sender.accountId !== accountId || !pointer) return;
        queue(tx, {
          kind: 'import-history',
          payload: toBase64(writePayload({ kind, from, file: pointer, passphrase })),
        });
      },
    },
  });
}
