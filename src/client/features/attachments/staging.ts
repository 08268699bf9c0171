import { catchError, firstValueFrom, of, takeUntil, throwError } from 'rxjs';
import { failOnAbort } from '../../../core/abort.js';
import type { FileSource } from '../../../core/blobs.js';
import { SECOND_MS } from '../../../core/durations.js';
import { hasCode } from '../../../core/errors.js';
import { deadline } from '../../../operators/deadline.js';
import type { Pointer } from '../../../protocol/attachments.js';
import type { Send } from '../../../store/sends.js';
import { abortable } from '../../../transport/abortable.js';
import type { RelayCall } from '../../../transport/relay-server.js';
import { inTurns, locks } from '../../concurrency.js';
import type { Uses } from '../../core.js';
import { sendCancelled } from '../../outbox/sends.js';
import type { FileStaging } from '../messages/commands.js';
import { type Draft, queueOf } from '../messages/draft.js';
import { checkSizes } from './input.js';
import { LocalFiles } from './local-files.js';
import { attachmentCalls } from './requests.js';

const SENDS_AT_ONCE = 4;
/** Encrypting this much takes long enough to be worth asking the Relay first whether it would take the file. */
const LARGE_BYTES = 32 * 1024 * 1024;
const LIMIT_PATIENCE_MS = 2 * SECOND_MS;

interface Staged {
  readonly clientMessageId: string;
  readonly cancelled: AbortController;
  /** Set once its turn has come. It does not reject. */
  ended?: Promise<unknown>;
}

/** Encrypts the attachments of sends before the outbox admits them. Those for one recipient keep their call order. */
export class Staging implements FileStaging {
  readonly #inOrder = locks();
  readonly #inTurn = inTurns(SENDS_AT_ONCE);
  readonly #unadmitted = new Set<Staged>();
  #all: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly deps: Uses<'runtime' | 'relay' | 'call'>,
    private readonly local: LocalFiles,
  ) {}

  stage(draft: Draft, admit: (pointers: readonly Pointer[]) => Promise<Send>): Promise<Send> {
    attachmentCalls(this.deps.relay);
    const [call, { clientMessageId, attachments = [] }] = [this.deps.call(), draft];
    const staged: Staged = { clientMessageId, cancelled: new AbortController() };
    this.#unadmitted.add(staged);
    const run = (): Promise<Send> => {
      const running = this.#run(staged, attachments, admit, call);
      staged.ended = running.catch(() => undefined);
      return running;
    };
    const send = this.#inOrder([queueOf(draft.to)], () => this.#inTurn(run));
    this.#all = Promise.allSettled([this.#all, send]).then(() => undefined);
    return send;
  }

  async cancel(clientMessageId: string): Promise<boolean> {
    const found = [...this.#unadmitted].filter((staged) => staged.clientMessageId === clientMessageId);
    for (const { cancelled } of found) cancelled.abort(sendCancelled());
    await Promise.all(found.flatMap(({ ended }) => ended ?? []));
    return found.length > 0;
  }

  idle(): Promise<unknown> {
    return this.#all;
  }

  freed(): Promise<unknown> {
    return this.local.removed;
  }

  async #run(
    staged: Staged,
    sources: readonly FileSource[],
    admit: (pointers: readonly Pointer[]) => Promise<Send>,
    call: RelayCall,
  ): Promise<Send> {
    const { signal } = staged.cancelled;
    const pointers: Pointer[] = [];
    let send: Send | undefined;
    try {
      if (sources.some(({ size }) => size > LARGE_BYTES)) checkSizes(sources, await this.#knownLimit(call));
      for (const source of sources) pointers.push(await this.local.add(source, signal));
      signal.throwIfAborted();
      this.#unadmitted.delete(staged);
      return (send = await admit(pointers));
    } finally {
      this.#unadmitted.delete(staged);
      // A repeat gives the earlier send, which has files of its own.
      if (send?.files?.[0]?.id !== pointers[0]?.id) await this.local.remove(pointers);
    }
  }

  /** With no answer the upload finds out, so that a file can be enqueued offline. */
  #knownLimit(call: RelayCall): Promise<number> {
    const { relay, runtime } = this.deps;
    const limit$ = abortable((signal) => attachmentCalls(relay).limit({ signal })).pipe(
      deadline(LIMIT_PATIENCE_MS, { scheduler: runtime.scheduler }),
      takeUntil(failOnAbort(call.signal)),
      catchError((error: unknown) => (hasCode(error, 'UNSUPPORTED') ? throwError(() => error) : of(Infinity))),
    );
    return firstValueFrom(limit$);
  }
}
