import {
  BehaviorSubject,
  distinctUntilChanged,
  EMPTY,
  filter,
  lastValueFrom,
  map,
  type Observable,
  ReplaySubject,
  switchMap,
  timer,
} from 'rxjs';
import { SealstreamError } from '../core/errors.js';
import type { ConnectionState, MailboxEngine } from '../mailbox/contract.js';
import type { Activity } from './activity.js';
import type { Context } from './context.js';
import { callingHook } from './hooks.js';
import type { Inbox } from './inbox/inbox.js';
import { HANDLER_GRACE_MS, STOP_DEADLINE_MS } from './limits.js';
import type { Outbox } from './outbox/outbox.js';
import type { OutgoingReceipts } from './receipts/outgoing.js';
import { purge, upkeep } from './upkeep.js';

export interface Parts {
  readonly activity: Activity;
  readonly mailbox: MailboxEngine;
  readonly connection$: Observable<ConnectionState>;
  readonly inbox: Inbox;
  readonly outbox: Outbox;
  readonly receipts: OutgoingReceipts;
  readonly dropConnections: () => void;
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
    private readonly context: Context,
    private readonly parts: Parts,
  ) {
    const connected$ = parts.connection$.pipe(filter(({ state }) => state === 'connected'));
    connected$.subscribe(() => parts.outbox.nudgeAll('reconnected'));
    // The hourly sweep finds failed work that the Relay will not offer again, because its copy has expired.
    this.isRunning$
      .pipe(
        switchMap((isRunning) => (isRunning ? upkeep(context, connected$, () => parts.inbox.handOff.sweep()) : EMPTY)),
      )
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
    const { isActive$ } = this.context.facts;
    if (this.isStopping || isActive$.value) return;
    this.parts.outbox.resume();
    isActive$.next(true);
  }

  /** Starts everything but the subscription. */
  resume(): void {
    this.allowSending();
    this.parts.receipts.open();
    this.parts.inbox.handOff.resume();
    this.#phase$.next('running');
  }

  subscribe(): void {
    if (this.isStopping || this.#closing) {
      const state = this.#closing ? 'is closed' : 'is stopping';
      return this.context.report(
        new SealstreamError('SUBSCRIPTION_REFUSED', `The subscription was not started: the client ${state}`),
      );
    }
    this.resume();
    this.#wantsSubscription = true;
    this.parts.mailbox.listen();
  }

  async unsubscribe(): Promise<void> {
    // The batches belong to stop(), which closes the subscription itself. It may be waiting for the calling hook.
    if (this.isStopping) return callingHook(this.context) ? undefined : this.#stopping;
    if (this.#closing) return;
    this.#wantsSubscription = false;
    const { receipts } = this.parts;
    // It waits only for the sends that it starts. An earlier one may be in the hook that is calling.
    const earlier = receipts.underWay();
    const acknowledged = this.#quiesce();
    receipts.flush();
    const done = Promise.all([acknowledged, ...receipts.underWay().filter((send) => !earlier.includes(send))]);
    await this.#within(STOP_DEADLINE_MS, (deadline) => Promise.race([done, deadline]));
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
    const { inbox, outbox, release } = this.parts;
    const isCalledByHook = callingHook(this.context) !== undefined;
    const stopped = this.stop();
    this.#closing ??= this.#within(HANDLER_GRACE_MS, async (graceOver) => {
      try {
        await Promise.all([stopped, outbox.admitted(), Promise.race([inbox.handOff.idle(), graceOver])]);
        await inbox.done.commit().catch(this.context.report);
        // Operations run in order, so after this one none of ours is left half done.
        await this.context.transact(() => undefined).catch(this.context.report);
      } finally {
        this.closed$.next();
        release();
      }
    });
    // A hook that waited for the store's release would be waiting for itself.
    return isCalledByHook ? stopped : this.#closing;
  }

  async #stop(): Promise<void> {
    const { activity, mailbox, inbox, outbox, receipts, dropConnections } = this.parts;
    this.#phase$.next('stopping');
    this.#wantsSubscription = false;
    inbox.handOff.pause();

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
    await purge(this.context).catch(this.context.report);
    // Nothing is awaited from here on, so no command can begin a request that outlives us.
    activity.end();
    outbox.suspend();
    this.context.facts.isActive$.next(false);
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
    const waiting = timer(waitMs, this.context.runtime.scheduler).subscribe(elapse);
    await task(elapsed).finally(() => waiting.unsubscribe());
  }
}
