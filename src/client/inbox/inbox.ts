import { catchError, concatMap, defer, firstValueFrom, type Observable, of, tap } from 'rxjs';
import { asSealstreamError, SealstreamError, withDetails } from '../../core/errors.js';
import { RecentMap } from '../../core/recent-map.js';
import { runWork } from '../../core/work.js';
import { DEFERRED, type MailboxOptions } from '../../mailbox/contract.js';
import { slots } from '../../operators/slots.js';
import { invalidEnvelope } from '../../protocol/errors.js';
import { PAGE_MESSAGES } from '../../wire/limits.js';
import type { MailboxMessage } from '../../wire/mailbox.js';
import { clientStopped } from '../activity.js';
import type { Ingested } from './accept.js';
import { isFromBlocked } from './blocked.js';
import { Consumer } from './consumer.js';
import { DoneList } from './done-list.js';
import { readEphemeral } from './ephemeral.js';
import { type Ahead, HandlerQueue } from './handler-queue.js';
import { ingest, unseal } from './ingest.js';
import { ParkedMail, type Pull } from './parked.js';
import { readKept } from './unknown-content.js';
import { handlerOf, type InboxDeps, type InboxHandlers, readWork } from './work.js';

export type MailboxWork = MailboxOptions &
  Required<Pick<MailboxOptions, 'onReceipt' | 'onEphemeral' | 'prepareBatch' | 'commitBatch'>>;

/**
 * The way in. Each step runs one batch at a time, and a later batch may be in an earlier step meanwhile.
 *
 *     unseal ─▶ decrypt, authenticate, commit ─▶ perform ─▶ record as done
 */
export class Inbox {
  readonly consumer: Consumer;
  readonly queue: HandlerQueue;
  readonly done: DoneList;
  readonly parked: ParkedMail;
  readonly #deps: InboxDeps;
  readonly #unsealing = slots(1);
  readonly #ingesting = slots(1);
  /** Messages that entered the pipeline ahead of their batch. */
  readonly #takenInEarly = new WeakSet<MailboxMessage>();
  readonly #ingested = new WeakMap<MailboxMessage, Ingested>();
  readonly #earlyFailures = new WeakMap<MailboxMessage, SealstreamError>();
  readonly #messageIds = new RecentMap<string, string>(3 * PAGE_MESSAGES);
  /** The running batch, until the consumer has been given messages of it ahead of their turn. */
  #batch: readonly MailboxMessage[] = [];

  constructor(core: Omit<InboxDeps, 'handlers'>, pull: Pull | undefined) {
    const deps = (this.#deps = { ...core, handlers: {} });
    this.consumer = new Consumer(deps);
    this.done = new DoneList(deps);
    this.queue = new HandlerQueue(deps, this.done, () => this.consumer.isPresent);
    this.parked = new ParkedMail(deps, (task) => this.#exclusively(task), pull);
    this.consumer.attached$.subscribe(() => this.queue.sweep());
  }

  /** What the mailbox calls, in this order. */
  mailboxWork(): MailboxWork {
    return {
      onBatchStart: () => this.#notify('onBatchStart'),
      prepareBatch: async (messages) => {
        await firstValueFrom(this.#takeIn(messages.filter((message) => !this.#takenInEarly.delete(message))));
        for (const message of messages) if (this.#goesFirst(message)) await this.#performFirst(message);
        this.#batch = messages;
      },
      onReceipt: (receipt) => this.#deps.handlers.onRelayReceipt?.(receipt),
      onEnvelope: (message) => this.#perform(message),
      commitBatch: () => this.done.commit(),
      onBatchEnd: () => this.#notify('onBatchEnd'),
      completed$: this.done.completed$,
      onEphemeral: (message) => this.#performEphemeral(message),
    };
  }

  /** Plugs a feature in. */
  handle(handlers: InboxHandlers): void {
    Object.assign(this.#deps.handlers, handlers);
  }

  /** Decrypts and commits the mailbox's next batch while the handlers of this one run. */
  takeInEarly(waiting: readonly MailboxMessage[]): void {
    const messages = waiting.filter((message) => !this.#takenInEarly.has(message) && this.#takenInEarly.add(message));
    this.#takeIn(messages).subscribe();
  }

  /** Takes in what an earlier release could not read, and what a crash left parked. */
  async recover(): Promise<void> {
    await this.#deps.store.write((tx) => readKept(this.#deps, tx));
    await this.parked.releaseUnblocked();
  }

  /** The id under which the app knows a message of the last batches. */
  readonly messageIdOf = (relayId: string): string => this.#messageIds.get(relayId) ?? relayId;

  async discard(messageId: string): Promise<void> {
    const row = await this.#deps.store.write(({ inbox }) => inbox.pendingMessage(messageId));
    if (row)
      this.done.add(row.seq, {
        relayId: readWork(row)?.arrival.relayId,
        write: (tx) => this.#deps.events.inCommit.messageHandled.fire(tx, messageId),
      });
    await this.done.commit();
  }

  /** Emits once these messages, and all that entered before them, are committed or have failed. */
  #takeIn(messages: readonly MailboxMessage[]): Observable<unknown> {
    return defer(() => unseal(this.#deps, messages)).pipe(
      this.#unsealing,
      concatMap((unsealed) => defer(() => ingest(this.#deps, unsealed)).pipe(this.#ingesting)),
      catchError((failure: unknown) => of(messages.map((): Ingested => ({ failure })))),
      tap((results) => results.forEach((ingested, index) => this.#remember(messages[index]!, ingested))),
    );
  }

  #remember(message: MailboxMessage, ingested: Ingested): void {
    this.#ingested.set(message, ingested);
    if (ingested.messageId) this.#messageIds.set(message.messageId, ingested.messageId);
  }

  /** No batch is ingested while `task` runs, and the work that it leaves pending goes before any later batch's. */
  #exclusively<T>(task: () => Promise<T>): Promise<T> {
    return firstValueFrom(defer(() => task().finally(() => this.queue.sweep())).pipe(this.#ingesting));
  }

  #goesFirst(message: MailboxMessage): boolean | undefined {
    const work = this.#ingested.get(message)?.work;
    return work && handlerOf(this.#deps.handlers, work).goesFirst;
  }

  /** A failure is kept for the message's own turn, when the mailbox hears of it. */
  async #performFirst(message: MailboxMessage): Promise<void> {
    await this.#perform(message).catch((error: unknown) => this.#earlyFailures.set(message, asSealstreamError(error)));
  }

  async #perform(message: MailboxMessage): Promise<typeof DEFERRED | undefined> {
    const earlier = this.#earlyFailures.get(message);
    if (earlier && this.#earlyFailures.delete(message)) throw earlier;
    const { failure, parked, work } = this.#ingested.get(message) ?? { parked: true };
    if (failure) {
      const fault = withDetails(asSealstreamError(failure), { messageId: message.messageId });
      this.#deps.report(fault);
      throw fault;
    }
    return parked || (work && !(await this.queue.offer(work, () => this.#aheadOf(message)))) ? DEFERRED : undefined;
  }

  /** The messages right behind this one that the consumer may be given with it, once in a batch. */
  #aheadOf(first: MailboxMessage): ReturnType<Ahead> {
    if (!this.consumer.takesAhead || !this.#batch.includes(first)) return [];
    const run = [];
    for (const message of this.#batch.slice(this.#batch.indexOf(first))) {
      const work = this.#ingested.get(message)?.work;
      if (!work || !handlerOf(this.#deps.handlers, work).mayGoAhead?.(work)) break;
      run.push({ work, failed: (error: unknown) => this.#earlyFailures.set(message, asSealstreamError(error)) });
    }
    if (run.length > 1) this.#batch = [];
    return run.slice(1);
  }

  async #performEphemeral(message: MailboxMessage): Promise<void> {
    const received = await readEphemeral(this.#deps, this.parked, message);
    if (!received || isFromBlocked(this.#deps, this.#deps.store.read(), received.arrival.sender.accountId, received))
      return;
    const handler = handlerOf(this.#deps.handlers, received);
    if (!handler.performEphemeral) throw invalidEnvelope('its content cannot be ephemeral');
    if (this.queue.isPaused) throw clientStopped();
    await handler.performEphemeral(received);
  }

  /** `onBatchStart` and `onBatchEnd` are not awaited, and their errors do not fail the batch. */
  #notify(name: 'onBatchStart' | 'onBatchEnd'): void {
    const { config, report } = this.#deps;
    if (!config.hooks[name]) return;
    runWork(() => config.hooks[name]?.()).subscribe({
      error: (cause: unknown) => report(new SealstreamError('HANDLER_FAILED', `${name} failed`, { cause })),
    });
  }
}
