import { defer, merge, type MonoTypeOperatorFunction, type Observable, of, retry, Subject, tap, timer } from 'rxjs';
import { asSealstreamError, type SealstreamError } from '../../core/errors.js';
import { reconnectWaitMs } from '../../mailbox/waits.js';
import type { Job } from '../../store/jobs.js';
import type { RelayCall } from '../../transport/relay-server.js';
import { POSTS_PER_REQUEST } from '../../wire/limits.js';
import { allEnded } from '../concurrency.js';
import { onlyApproved } from './approval.js';
import type { OutboxDeps } from './deps.js';
import type { ReadyJob } from './jobs.js';
import { drain, type PostSource, type Refusals, type Round } from './pipeline.js';
import { encryptNext, prepare, timeLeftMs } from './prepare.js';
import { postJobs, refuseDeadlines } from './settle.js';
import type { Waiters } from './waiters.js';

const NOW$ = of(undefined);

/** One queue of jobs in the store, from its first job until it is empty or the client stops. */
export class JobQueue implements PostSource {
  /** Emits at each failure, and completes when the queue is no longer worked on. */
  readonly failed$ = new Subject<void>();
  readonly #awaited$ = new Subject<void>();
  #failures = 0;
  /** The job at its head, if that posts nothing. Its failures say nothing of whether posts get through. */
  #performing: number | undefined;
  /** Whether it may try in an outage: it has the turn to probe, or a caller waits for it. */
  #mayTry = false;
  /** Callers up to this ticket were there when the running round was prepared, and share its outcome. */
  #ticket = Infinity;

  constructor(
    private readonly deps: OutboxDeps,
    private readonly waiters: Waiters,
    private readonly name: string,
    private readonly call: RelayCall,
  ) {}

  /** Completes when the queue is empty, and never fails. */
  run(inSlot: MonoTypeOperatorFunction<Round>): Observable<unknown> {
    return drain(this, this.call, inSlot).pipe(retry({ delay: (error) => this.#backOff(asSealstreamError(error)) }));
  }

  /** A caller waits, and gets a try at once. */
  hurry(): void {
    this.#mayTry = true;
    this.#awaited$.next();
  }

  isEmpty(): boolean {
    this.#ticket = Infinity;
    return !this.deps.store.read().jobs.isLongerThan(this.name, 0);
  }

  async prepare(refusals: Refusals): Promise<Round> {
    const { deps, name } = this;
    if (this.#isHeldByOutage()) return { pause$: this.#turnToProbe() };
    const { jobsVersion } = deps.departures;
    const { head, waitMs, blockedBy, ...plan } = await prepare(deps, name, refusals);
    this.#ticket = this.waiters.lastTicket;
    if (head && this.#performing !== undefined && this.#performing !== head.seq) this.#failures = 0;
    if (head) this.#performing = deps.typeOf(head).perform ? head.seq : undefined;
    if (head && blockedBy) return { pause$: this.#identityDecided(head, blockedBy) };
    if (waitMs) return { pause$: this.#timer(waitMs) };

    const { ready = [], prerequisites } = plan.ready ? onlyApproved(deps, name, plan.ready) : plan;
    const [first] = ready;
    if (!first) return { head: head?.seq, prerequisites };
    const { pauseMs } = deps.typeOf(first);
    const post = async (): Promise<void> =>
      deps.departures.jobsVersion === jobsVersion ? this.#post(first, ready) : undefined;
    return {
      head: head?.seq,
      post,
      pause$: pauseMs ? this.#timer(pauseMs) : undefined,
    };
  }

  async #post(first: ReadyJob, ready: readonly ReadyJob[]): Promise<void> {
    const { deps, call } = this;
    // After a failure the queue posts alone, so that it cannot drag others into the next.
    const posted = deps.departures.track(
      ready.filter(({ payload }) => payload === undefined).map(({ serial }) => serial),
      async () => {
        if (ready.some(({ deadline }) => deadline) && (await refuseDeadlines(deps, ready, call))) return;
        await (deps.typeOf(first).shared?.post(first, call) ?? postJobs(deps, ready, call, this.#failures > 0));
      },
    );
    await allEnded(ready.length === POSTS_PER_REQUEST ? [posted, encryptNext(deps, this.name)] : [posted]);
    this.#failures = 0;
    this.#mayTry = this.waiters.has(this.name);
    deps.outage.noteSuccess();
  }

  #backOff(error: SealstreamError): Observable<unknown> {
    const { deps, waiters, name } = this;
    this.#failures++;
    if (this.#performing === undefined) deps.outage.noteFailure(name, error);
    const isTold = waiters.release(name, error, this.#ticket);
    // Being offline is for connection$ to tell.
    if (!isTold && this.#failures === 1 && error.code !== 'RELAY_UNREACHABLE') deps.report(error);
    // A caller who came during the failed round has had no try yet.
    this.#mayTry = waiters.has(name);
    this.failed$.next();
    if (error.retryAfterMs) return this.#timer(error.retryAfterMs);
    if (this.#mayTry) return NOW$;
    return merge(this.#timer(reconnectWaitMs(this.#failures, deps.runtime.random)), this.#awaited$, deps.outage.ended$);
  }

  #isHeldByOutage(): boolean {
    return this.deps.outage.isOn && !this.#mayTry;
  }

  #turnToProbe(): Observable<unknown> {
    const { probe$, ended$ } = this.deps.outage;
    const turn$ = probe$.pipe(tap(() => (this.#mayTry = true)));
    return defer(() => (this.#isHeldByOutage() ? merge(turn$, ended$, this.#awaited$) : NOW$));
  }

  /** Callers are told at once that their sends wait. The job may still expire meanwhile. */
  #identityDecided(head: Job, reason: SealstreamError): Observable<unknown> {
    const { store, events } = this.deps;
    return defer(() => {
      if (!store.read().contacts.get(head.accountId)?.changedKey) return NOW$;
      this.waiters.release(this.name, reason);
      return merge(this.#timer(timeLeftMs(this.deps, head)), this.#awaited$, events.identityDecided$);
    });
  }

  #timer(waitMs: number): Observable<unknown> {
    return timer(waitMs, this.deps.runtime.scheduler);
  }
}
