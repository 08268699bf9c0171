import { exhaustMap, Subject, takeUntil, timer } from 'rxjs';
import { asSealstreamError, hasCode, withDetails } from '../../core/errors.js';
import { failedWorkWaitMs } from '../../mailbox/waits.js';
import type { PendingRow } from '../../store/inbox.js';
import { parseJson } from '../../wire/codec.js';
import { inTurns } from '../concurrency.js';
import { isFromBlocked } from './blocked.js';
import type { DoneList } from './done-list.js';
import { type Arrival, dropDamaged, handlerOf, type InboxDeps, type Performed, readWork, type Work } from './work.js';

/** A walk over the store's pending work, oldest first. */
interface Walk {
  after: number;
  /** A sweep ends at what was pending when it began. */
  upTo?: number;
  visited: number;
  hasFailures?: boolean;
}

export type Ahead = () => readonly { readonly work: Work; readonly failed: (error: unknown) => void }[];

const WORK_PER_COMMIT = 100;

/**
 * Performs pending work, one piece at a time, and owns its order:
 * 1. a retry of what failed in a sweep, once its wait is over;
 * 2. a sweep over what waited in the store for a consumer, a restart or a trusted identity;
 * 3. what the mailbox offers. If that fails, the mailbox offers it again.
 */
export class HandlerQueue {
  readonly #inTurn = inTurns();
  readonly #failed$ = new Subject<void>();
  readonly #paused$ = new Subject<void>();
  #retry: Walk | undefined;
  #sweep: Walk | undefined;
  #sweptUpTo = 0;
  #failedRounds = 0;
  #isPaused = true;

  constructor(
    private readonly deps: Pick<InboxDeps, 'self' | 'store' | 'runtime' | 'report' | 'handlers'>,
    private readonly done: DoneList,
    private readonly hasConsumer: () => boolean,
  ) {
    const { scheduler, random } = deps.runtime;
    const retryDue$ = this.#failed$.pipe(
      exhaustMap(() => timer(failedWorkWaitMs(++this.#failedRounds, random), scheduler).pipe(takeUntil(this.#paused$))),
    );
    retryDue$.subscribe(() => {
      this.#retry ??= { after: 0, upTo: this.#sweptUpTo, visited: 0 };
      void this.#inTurn(() => this.#walk());
    });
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
    this.#failedRounds = 0;
    this.#paused$.next();
  }

  /** Resolves when the work that runs now has ended. */
  idle(): Promise<void> {
    return this.#inTurn(() => Promise.resolve());
  }

  /** Starts from the oldest pending work, ahead of any later offer. */
  sweep(): void {
    this.#sweep = { after: 0, visited: 0 };
    this.#retry = undefined;
    this.#sweptUpTo = 0;
    void this.#inTurn(() => this.#walk());
  }

  /** Sweeps if work still waits for the Relay to offer it again, which the mailbox no longer expects. */
  sweepForgotten(): void {
    const { store, report } = this.deps;
    if (!this.#isPaused)
      store.write(({ inbox }) => inbox.awaitsRelay()).then((awaits) => awaits && this.sweep(), report);
  }

  /**
   * True when the work is done, false when it is deferred. It rejects when it failed. Work `ahead` starts right behind
   * it, for a consumer that keeps the order itself. That work is offered again in its turn, and then is done already.
   */
  offer(work: Work, ahead?: Ahead): Promise<boolean> {
    return this.#inTurn(async () => {
      if (this.#retry ?? this.#sweep) await this.#walk();
      const own = this.#attempt(work, 'relay');
      const others = ahead?.().map((next) => this.#attempt(next.work, 'relay').catch(next.failed)) ?? [];
      if (others.length > 0) await Promise.allSettled([own, ...others]);
      return own;
    });
  }

  async #attempt(work: Work, source: 'relay' | 'store'): Promise<boolean> {
    const { store, report, handlers } = this.deps;
    const tables = store.read();
    const state = this.done.has(work.seq) ? undefined : tables.inbox.attempts(work.seq);
    if (!state) return true;
    if (this.#isPaused || (source === 'relay' && state.retriedBy === 'store')) return false;
    const handler = handlerOf(handlers, work);
    const attempt = state.attempts + 1;
    let performed: Performed = true;
    try {
      // The block may be newer than the work.
      const isDropped = isFromBlocked(this.deps, tables, work.arrival.sender.accountId, work);
      if (handler.perform && !isDropped) performed = await handler.perform(work, attempt);
    } catch (error) {
      if (hasCode(error, 'CLIENT_STOPPED', 'CLIENT_CLOSED')) return false;
      report(withDetails(asSealstreamError(error), { messageId: work.arrival.id }));
      if (attempt < (handler.maxAttempts ?? Infinity)) {
        await store.write(({ inbox }) => inbox.recordFailure(work.seq, source)).catch(report);
        throw error;
      }
    }
    if (!performed) return false;
    const relayId = source === 'store' ? work.arrival.relayId : undefined;
    this.done.add(work.seq, { relayId, write: performed === true ? undefined : performed });
    return true;
  }

  /** Never rejects. */
  async #walk(): Promise<void> {
    for (let walk; !this.#isPaused && (walk = this.#retry ?? this.#sweep);) {
      try {
        if (await this.#advance(walk)) continue;
      } catch (error) {
        // The store failed. The retry takes over what this walk has not reached.
        this.deps.report(error);
        if (walk === this.#sweep) this.#sweptUpTo = Number.MAX_SAFE_INTEGER;
        this.#noteFailure(walk);
      }
      this.#end(walk);
    }
  }

  /** False at the end of the walk. */
  async #advance(walk: Walk): Promise<boolean> {
    const { store } = this.deps;
    if (walk.upTo === undefined) {
      // A write runs in a later turn, so no handler is called from inside `createClient` or `subscribe`.
      walk.upTo = await store.write(({ inbox }) => inbox.lastSeq());
      return true;
    }
    const only = { withMessages: this.hasConsumer(), retries: walk === this.#retry };
    const row = store.read().inbox.nextPending(walk.after, walk.upTo, only);
    if (row) await this.#visit(walk, row);
    if (row && walk === this.#sweep) this.#sweptUpTo = row.seq;
    if (!row || ++walk.visited % WORK_PER_COMMIT === 0) await this.done.commit();
    return !!row;
  }

  async #visit(walk: Walk, row: PendingRow): Promise<void> {
    const work = readWork(row);
    walk.after = row.seq;
    if (work) await this.#attempt(work, 'store').catch(() => this.#noteFailure(walk));
    else if (!this.done.has(row.seq)) {
      await this.deps.store.write((tx) => dropDamaged(this.deps, tx, row.seq));
      this.done.add(row.seq, { relayId: (parseJson(row.arrival) as Arrival | undefined)?.relayId });
    }
  }

  /** A sweep's wait starts at the failure, so a backlog does not put it off. A retry's starts at its end, so it starves nothing. */
  #noteFailure(walk: Walk): void {
    walk.hasFailures = true;
    if (walk !== this.#retry && !this.#isPaused) this.#failed$.next();
  }

  #end(walk: Walk): void {
    if (walk === this.#sweep) this.#sweep = undefined;
    if (walk !== this.#retry) return;
    this.#retry = undefined;
    if (!walk.hasFailures) this.#failedRounds = 0;
    else if (!this.#isPaused) this.#failed$.next();
  }
}
