import { NEVER, Subject, switchMap, timer } from 'rxjs';
import { asSealstreamError, hasCode, withDetails } from '../../core/errors.js';
import { failedWorkWaitMs } from '../../mailbox/waits.js';
import type { Attempts, PendingRow } from '../../store/inbox.js';
import { parseJson } from '../../wire/codec.js';
import type { Context } from '../context.js';
import { oneAtATime } from '../queues.js';
import type { DoneList } from './done-list.js';
import { type Arrival, dropDamaged, readWork, type Work } from './work.js';

/** A walk over the store's pending work, oldest first. */
interface Sweep {
  /** Only what failed in an earlier sweep. */
  readonly retriesOnly: boolean;
  after: number;
  hasFailures: boolean;
}

const ROWS_PER_READ = 100;
/** As for a Relay receipt. A message is never given up, except by `discard()`. */
const RECEIPT_ATTEMPTS = 10;

/**
 * Runs pending work one piece at a time, in the order of arrival. Work comes two ways: the mailbox offers what it has
 * just received, and sweeps over the store pick up what waited for a consumer, a restart or a trusted identity.
 */
export class HandOff {
  /** Work of the running batch that the mailbox is about to offer. A sweep stops short of it. */
  readonly reserved = new Set<number>();
  readonly #inTurn = oneAtATime();
  readonly #retryWait$ = new Subject<number | undefined>();
  #sweep: Sweep | undefined;
  #failedSweeps = 0;
  #isPaused = true;

  constructor(
    private readonly context: Context,
    private readonly done: DoneList,
    private readonly hasConsumer: () => boolean,
    private readonly perform: (work: Work, attempt: number) => Promise<boolean>,
  ) {
    this.#retryWait$
      .pipe(switchMap((waitMs) => (waitMs === undefined ? NEVER : timer(waitMs, context.runtime.scheduler))))
      .subscribe(() => this.sweep(true));
  }

  get isPaused(): boolean {
    return this.#isPaused;
  }

  resume(): void {
    if (!this.#isPaused) return;
    this.#isPaused = false;
    this.sweep();
  }

  pause(): void {
    this.#isPaused = true;
    this.#retryWait$.next(undefined);
  }

  /** Resolves when the work that runs now has ended. */
  idle(): Promise<void> {
    return this.#inTurn(() => Promise.resolve());
  }

  /** Starts from the oldest pending work, ahead of any later offer. */
  sweep(retriesOnly = false): void {
    this.#retryWait$.next(undefined);
    this.#sweep = { retriesOnly, after: 0, hasFailures: false };
    this.carryOn();
  }

  /** Lets a sweep that stopped at reserved work go on. */
  carryOn(): void {
    if (this.#sweep) void this.#inTurn(() => this.#sweepUpTo(Infinity));
  }

  /** True when the work is done, false when it is deferred. It rejects when it failed. */
  offer(work: Work): Promise<boolean> {
    return this.#inTurn(async () => {
      if (this.#sweep) await this.#sweepUpTo(work.seq);
      this.reserved.delete(work.seq);
      // This attempt stands in for the sweep's, or a failure would be tried again at once.
      const sweep = this.#sweep;
      if (sweep && sweep.after === work.seq - 1) sweep.after = work.seq;
      return this.#attempt(work, 'relay', (state) => state.retriedBy !== 'store');
    });
  }

  async #attempt(work: Work, origin: 'relay' | 'store', isDue: (state: Attempts) => boolean): Promise<boolean> {
    const { context, done } = this;
    const state = done.has(work.seq) ? undefined : context.peek().inbox.attempts(work.seq);
    if (!state) return true;
    if (this.#isPaused || !isDue(state)) return false;
    const attempt = state.attempts + 1;
    try {
      if (!(await this.perform(work, attempt))) return false;
    } catch (error) {
      if (hasCode(error, 'CLIENT_STOPPED', 'CLIENT_CLOSED')) return false;
      context.report(withDetails(asSealstreamError(error), { messageId: work.arrival.id }));
      if (work.content.kind !== 'receipt' || attempt < RECEIPT_ATTEMPTS) {
        await context.transact((tx) => tx.inbox.recordFailure(work.seq, origin)).catch(context.report);
        throw error;
      }
    }
    done.add(work.seq, origin === 'store' ? work.arrival.relayId : undefined);
    return true;
  }

  async #sweepUpTo(limit: number): Promise<void> {
    for (let sweep; (sweep = this.#sweep) && sweep.after + 1 < limit && !this.#isPaused;) {
      const { after } = sweep;
      const rows = await this.context
        .transact((tx) => tx.inbox.pendingAfter(after, this.hasConsumer(), ROWS_PER_READ))
        .catch((error: unknown) => this.#sweepFailed(sweep, error));
      if (rows.length === 0) await this.#finish(sweep);
      for (const row of rows) {
        if (this.#sweep !== sweep) break;
        if (row.seq >= limit) return void (sweep.after = limit - 1);
        if (this.reserved.has(row.seq)) return;
        await this.#visit(sweep, row);
        sweep.after = row.seq;
      }
    }
  }

  async #visit(sweep: Sweep, row: PendingRow): Promise<void> {
    const work = readWork(row);
    if (work) {
      const isDue = ({ retriedBy }: Attempts): boolean => !sweep.retriesOnly || retriedBy !== 'relay';
      await this.#attempt(work, 'store', isDue).catch(() => (sweep.hasFailures = true));
    } else if (!this.done.has(row.seq)) {
      await this.context
        .transact((tx) => dropDamaged(this.context, tx, row.seq))
        .then(() => this.done.add(row.seq, (parseJson(row.arrival) as Arrival | undefined)?.relayId))
        .catch((error: unknown) => this.#sweepFailed(sweep, error));
    }
  }

  #sweepFailed(sweep: Sweep, error: unknown): [] {
    this.context.report(error);
    sweep.hasFailures = true;
    return [];
  }

  async #finish(sweep: Sweep): Promise<void> {
    await this.done.commit().catch(() => (sweep.hasFailures = true));
    if (this.#sweep !== sweep) return;
    this.#sweep = undefined;
    this.#failedSweeps = sweep.hasFailures ? this.#failedSweeps + 1 : 0;
    if (sweep.hasFailures && !this.#isPaused)
      this.#retryWait$.next(failedWorkWaitMs(this.#failedSweeps, this.context.runtime.random));
  }
}
