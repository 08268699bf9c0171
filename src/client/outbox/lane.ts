import { defer, filter, merge, type Observable, Subject, timer } from 'rxjs';
import { firstUnlessAborted } from '../../core/abort.js';
import { asSealstreamError, hasCode, type SealstreamError } from '../../core/errors.js';
import { reconnectWaitMs } from '../../mailbox/waits.js';
import type { RelayCall } from '../../transport/relay-server.js';
import { POSTS_PER_REQUEST } from '../../wire/limits.js';
import { RETRY_REQUEST_PAUSE_MS } from '../limits.js';
import { FRUITLESS_ROUNDS, noProgress } from './addressing.js';
import { deliver } from './deliver.js';
import { type Adoption, encryptAhead } from './encrypt-ahead.js';
import type { Errand, Postal } from './postal.js';
import { prepare } from './prepare.js';
import type { Refused, Step } from './step.js';
import type { Waiters } from './waiters.js';

/** Why a lane should look again: it has a new job, a caller waits, the socket is back, or an identity was trusted. */
export type Nudge = 'queued' | 'awaited' | 'reconnected' | 'trusted';

export interface LaneHost {
  readonly postal: Postal;
  readonly waiters: Waiters;
  /** Bounds how many lanes hold ciphertext in memory. */
  readonly inRound: <T>(round$: Observable<T>) => Observable<T>;
  /** The lane has run empty, or has met a setback. */
  readonly rested: (lane: string, isEmpty: boolean) => void;
}

/** An errand that ends so would end so again. */
const FINAL = [
  'UNKNOWN_ACCOUNT',
  'UNKNOWN_DEVICE',
  'INVALID_PREKEYS',
  'IDENTITY_REJECTED',
  'DEVICE_REVOKED',
  'UNSUPPORTED',
  'UNKNOWN_GROUP',
  'NOT_A_MEMBER',
];

/** Works off one lane of the outbox, one request at a time, until it is empty or the client stops. */
export class Lane {
  readonly #nudged$ = new Subject<Nudge>();
  #hasNews = false;
  #refused: Refused = new Map();
  /** Under a backlog, the next request is encrypted while this one is on its way. */
  #ahead: Promise<Adoption | undefined> | undefined;
  #failures = 0;
  #stalled = { head: 0, rounds: 0 };
  /** Callers up to this ticket were there when the running round was prepared, and share its fate. */
  #ticket = Infinity;

  constructor(
    private readonly host: LaneHost,
    private readonly name: string,
    private readonly call: RelayCall,
  ) {}

  nudge(nudge: Nudge): void {
    this.#hasNews = true;
    this.#nudged$.next(nudge);
  }

  /** Never rejects. */
  async run(): Promise<void> {
    while (!this.call.signal.aborted) {
      this.#hasNews = false;
      this.#ticket = Infinity;
      try {
        const step = await firstUnlessAborted(defer(() => this.#round()).pipe(this.host.inRound), this.call.signal);
        if (step) await this.#follow(step);
        else if (!this.#hasNews) return this.host.rested(this.name, true);
      } catch (error) {
        if (!this.call.signal.aborted) await this.#backOff(asSealstreamError(error));
      }
    }
  }

  async #round(): Promise<Step | undefined> {
    const { postal, waiters } = this.host;
    const next = await this.#prepare();
    this.#refused = new Map();
    this.#ticket = waiters.lastTicket;
    if (!next) return undefined;
    const { head, step } = next;
    this.#stalled = {
      head,
      rounds: head === this.#stalled.head && step.kind !== 'wait' ? this.#stalled.rounds + 1 : 0,
    };
    if (this.#stalled.rounds > FRUITLESS_ROUNDS) throw noProgress();
    if (step.kind === 'post') {
      // After a failure the lane posts alone, so that it cannot drag others into the next.
      await deliver(postal, step.jobs, this.call, this.#failures > 0);
      this.#failures = 0;
    }
    return step;
  }

  async #prepare(): ReturnType<typeof prepare> {
    const { postal } = this.host;
    const adopt = await this.#ahead;
    this.#ahead = undefined;
    return postal.transact(async (tx) => {
      adopt?.(tx);
      const next = await prepare(postal, tx, this.name, this.#refused);
      // An error here comes up again when these jobs have their turn, and is reported then.
      if (next?.step.kind === 'post' && next.step.jobs.length === POSTS_PER_REQUEST)
        this.#ahead = encryptAhead(postal, tx, this.name).catch(() => undefined);
      return next;
    });
  }

  async #follow(step: Step): Promise<void> {
    if (step.kind === 'errands') await this.#runErrands(step.errands);
    if (step.kind === 'post' && step.jobs[0]?.kind === 'retry-request') await this.#pause(RETRY_REQUEST_PAUSE_MS);
    if (step.kind !== 'wait') return;
    if (!step.blockedBy) return this.#pause(step.waitMs);
    this.host.waiters.release(this.name, step.blockedBy, this.#ticket);
    if (!this.#hasNews) await this.#pause(step.waitMs, 'awaited', 'trusted');
  }

  async #runErrands(errands: ReadonlyMap<string, Errand>): Promise<void> {
    const refused = new Map<string, SealstreamError>();
    const runs = [...errands].map(([key, run]) =>
      run(this.call).catch((error: unknown) => {
        if (!hasCode(error, ...FINAL)) throw error;
        refused.set(key, error);
      }),
    );
    for (const outcome of await Promise.allSettled(runs)) if (outcome.status === 'rejected') throw outcome.reason;
    this.#refused = refused;
  }

  async #backOff(error: SealstreamError): Promise<void> {
    const { postal, waiters, rested } = this.host;
    this.#failures++;
    this.#stalled = { head: 0, rounds: 0 };
    const isTold = waiters.release(this.name, error, this.#ticket);
    // Being offline is for connection$ to tell.
    if (!isTold && this.#failures === 1 && error.code !== 'RELAY_UNREACHABLE') postal.report(error);
    rested(this.name, false);
    const retryAfterMs = error.retryAfterMs ?? 0;
    if (retryAfterMs > 0) await this.#pause(retryAfterMs);
    // A caller who came during the failed round has had no try yet.
    else if (!waiters.has(this.name))
      await this.#pause(reconnectWaitMs(this.#failures, postal.runtime.random), 'awaited', 'reconnected');
  }

  async #pause(waitMs: number, ...endedBy: Nudge[]): Promise<void> {
    const ended$ = merge(
      timer(waitMs, this.host.postal.runtime.scheduler),
      this.#nudged$.pipe(filter((nudge) => endedBy.includes(nudge))),
    );
    await firstUnlessAborted(ended$, this.call.signal).catch(() => undefined);
  }
}
