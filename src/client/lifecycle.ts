import {
  BehaviorSubject,
  distinctUntilChanged,
  EMPTY,
  filter,
  lastValueFrom,
  map,
  merge,
  type Observable,
  ReplaySubject,
  switchMap,
  takeUntil,
  timer,
} from 'rxjs';
import { SealstreamError } from '../core/errors.js';
import type { ConnectionState, MailboxEngine } from '../mailbox/contract.js';
import type { Activity } from './activity.js';
import { waitAtMost } from './concurrency.js';
import type { Core } from './core.js';
import type { Features } from './features/index.js';
import type { Inbox } from './inbox/inbox.js';
import { HANDLER_GRACE_MS, STOP_DEADLINE_MS } from './limits.js';
import { purge, upkeep } from './upkeep.js';

interface Parts extends Pick<Features, 'outbox' | 'receipts' | 'admitted' | 'maintain'> {
  readonly activity: Activity;
  readonly mailbox: MailboxEngine;
  readonly connection$: Observable<ConnectionState>;
  readonly online$: Observable<unknown>;
  readonly inbox: Inbox;
  readonly dropConnections: () => void;
  /** Runs when nothing else uses the store any more. */
  readonly finish: () => Promise<void>;
  /** Completes every observable, and closes the store. */
  readonly release: () => void;
}

type Phase = 'stopped' | 'running' | 'stopping';

function clientClosed(): SealstreamError {
  return new SealstreamError('CLIENT_CLOSED', 'The client is closed');
}

/** Starts and stops the parts of a client, in the order that keeps its mail and its receipts safe. */
export class Lifecycle {
  readonly #phase$ = new BehaviorSubject<Phase>('stopped');
  readonly isRunning$ = this.#phase$.pipe(
    map((phase) => phase === 'running'),
    distinctUntilChanged(),
  );
  readonly closed$ = new ReplaySubject<void>(1);
  #wantsSubscription = false;
  #stopping: Promise<void> | undefined;
  #closing: Promise<void> | undefined;

  constructor(
    private readonly core: Core,
    private readonly parts: Parts,
  ) {
    const connected$ = parts.connection$.pipe(filter(({ state }) => state === 'connected'));
    merge(connected$, parts.online$)
      .pipe(takeUntil(this.closed$))
      .subscribe(() => parts.outbox.deps.outage.end());
    function hourly(): void {
      // The sweep finds failed work that the Relay will not offer again, because its copy has expired.
      parts.inbox.queue.sweep();
      parts.receipts.retryAllOwed();
    }
    this.isRunning$
      .pipe(switchMap((isRunning) => (isRunning ? upkeep(core, connected$, hourly, parts.maintain) : EMPTY)))
      .subscribe();
  }

  get isStopping(): boolean {
    return this.#phase$.value === 'stopping';
  }

  checkOpen(): void {
    if (this.#closing) throw clientClosed();
  }

  /** A send after `stop()` starts the outbox again, and nothing else. */
  allowSending(): void {
    this.checkOpen();
    const { isActive$ } = this.core.events;
    if (!this.isStopping && !isActive$.value) isActive$.next(true);
  }

  /** Starts everything but the subscription. */
  resume(): void {
    this.allowSending();
    if (this.#phase$.value === 'running') return;
    this.parts.receipts.open();
    this.parts.inbox.queue.resume();
    this.#phase$.next('running');
  }

  subscribe(): void {
    if (this.isStopping || this.#closing) {
      const state = this.#closing ? 'is closed' : 'is stopping';
      return this.core.report(
        new SealstreamError('SUBSCRIPTION_REFUSED', `The subscription was not started: the client ${state}`),
      );
    }
    this.resume();
    this.#wantsSubscription = true;
    this.parts.mailbox.listen();
  }

  async unsubscribe(): Promise<void> {
    // The batches belong to stop(), which closes the subscription itself. It may be waiting for the calling hook.
    if (this.isStopping) return this.core.hooks.calling() ? undefined : this.#stopping;
    if (this.#closing) return;
    this.#wantsSubscription = false;
    const { receipts } = this.parts;
    // It waits only for the sends that it starts. An earlier one may be in the hook that is calling.
    const earlier = receipts.underWay();
    const acknowledged = this.#quiesce();
    receipts.flush();
    const done = Promise.all([acknowledged, ...receipts.underWay().filter((send) => !earlier.includes(send))]);
    await waitAtMost(STOP_DEADLINE_MS, this.core.runtime.scheduler, done);
    if (!this.#wantsSubscription && !this.isStopping) this.parts.mailbox.disconnect();
  }

  stop(): Promise<void> {
    if (this.#closing && !this.isStopping) return Promise.resolve();
    if (this.#stopping) return this.#stopping;
    // The promise is in place before anything happens, since what stopping sets off may call stop() again.
    let begin!: (stopped: Promise<void>) => void;
    const stopping = (this.#stopping = new Promise<void>((resolve) => (begin = resolve)).finally(() => {
      this.#stopping = undefined;
      this.#phase$.next('stopped');
    }));
    begin(this.#stop());
    return stopping;
  }

  close(): Promise<void> {
    const { inbox, admitted, finish, release } = this.parts;
    const isCalledByHook = this.core.hooks.calling() !== undefined;
    const stopped = this.stop();
    this.#closing ??= this.#within(HANDLER_GRACE_MS, async (graceOver) => {
      try {
        await Promise.all([stopped, admitted(), Promise.race([inbox.queue.idle(), graceOver])]);
        await inbox.done.commit().catch(this.core.report);
        // Writes run in order, so after this one none of ours is waiting.
        await this.core.store.write(() => undefined).catch(this.core.report);
        await finish();
      } finally {
        this.closed$.next();
        release();
      }
    });
    // A hook that waited for the store's release would be waiting for itself.
    return isCalledByHook ? stopped : this.#closing;
  }

  async #stop(): Promise<void> {
    const { activity, mailbox, inbox, receipts, dropConnections } = this.parts;
    this.#phase$.next('stopping');
    this.#wantsSubscription = false;
    inbox.queue.pause();

    await this.#within(STOP_DEADLINE_MS, async (deadline) => {
      // Work that completes during a round adds a receipt, so we flush, wait and look again until the one deadline.
      const acknowledged = this.#quiesce();
      receipts.flush();
      do {
        const round = Promise.all([acknowledged, ...receipts.underWay()]);
        if (await Promise.race([round.then(() => false), deadline.then(() => true)])) return;
        receipts.flush();
      } while (receipts.underWay().length > 0);
    });
    await Promise.all(receipts.close());

    mailbox.disconnect();
    await purge(this.core).catch(this.core.report);
    // Nothing is awaited from here on, so no command can begin a request that outlives us.
    activity.end();
    this.core.events.isActive$.next(false);
    dropConnections();
  }

  /** No more work starts, and the acknowledgments that are owed go out. */
  #quiesce(): Promise<unknown> {
    return lastValueFrom(this.parts.mailbox.quiesce(), { defaultValue: undefined });
  }

  /** Gives `task` a promise that resolves after `waitMs`. The timer ends with the task. */
  async #within(waitMs: number, task: (elapsed: Promise<unknown>) => Promise<unknown>): Promise<void> {
    let elapse!: (value: unknown) => void;
    const elapsed = new Promise((resolve) => (elapse = resolve));
    const waiting = timer(waitMs, this.core.runtime.scheduler).subscribe(elapse);
    await task(elapsed).finally(() => waiting.unsubscribe());
  }
}
