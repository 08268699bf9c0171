import { defer, EMPTY, filter, finalize, firstValueFrom, merge, mergeMap, type Observable, switchMap } from 'rxjs';
import type { Bytes } from '../../core/bytes.js';
import { RecentMap } from '../../core/recent-map.js';
import { RECONNECT_FIRST_CEILING_MS, RECONNECT_MAX_CEILING_MS } from '../../mailbox/limits.js';
import { retryWithBackoff } from '../../operators/retry-with-backoff.js';
import { slots } from '../../operators/slots.js';
import type { Job } from '../../store/jobs.js';
import type { Send } from '../../store/sends.js';
import type { RelayCall } from '../../transport/relay-server.js';
import { clientStopped } from '../activity.js';
import type { SendResult } from '../api.js';
import { Departures } from './departures.js';
import type { OutboxCore, OutboxDeps } from './deps.js';
import { Dispatcher } from './dispatcher.js';
import { JobQueue } from './job-queue.js';
import type { JobType } from './jobs.js';
import { Outage } from './outage.js';
import type { Destination } from './routes.js';
import { UnstoredPosts } from './unstored-posts.js';
import { Waiters } from './waiters.js';

/** How many queues may hold ciphertext in memory at once. */
const QUEUES_IN_ROUND = 256;
/** More than a group has members, since its update makes a queue for each. */
const LISTED_QUEUES = 4096;

/** While the client is active, it drains every queue of jobs in the store, side by side. `pipeline.ts` has the steps. */
export class Outbox {
  readonly deps: OutboxDeps;
  readonly #types = new Map<string, JobType>();
  readonly #running = new Map<string, JobQueue>();
  readonly #waiters: Waiters;

  constructor(core: OutboxCore, postRequestCount: () => number) {
    this.deps = {
      ...core,
      dispatcher: new Dispatcher(core),
      outage: new Outage(core.runtime.scheduler),
      departures: new Departures(core, postRequestCount),
      typeOf: ({ kind }: Job) => this.#types.get(kind) ?? {},
      queuesInHook: new Set(),
      listedUpTo: new RecentMap(LISTED_QUEUES),
    };
    this.#waiters = new Waiters(core, (queue) => this.#running.get(queue)?.hurry());
    core.events.isActive$.pipe(switchMap((isActive) => (isActive ? this.#drainAll(core.call()) : EMPTY))).subscribe();
  }

  /** Plugs a feature in. The names of the kinds are stored with the jobs. */
  define(types: Readonly<Record<string, JobType>>): void {
    for (const [kind, type] of Object.entries(types)) this.#types.set(kind, type);
  }

  /** For what is not worth a job in the store. The caller decides on retries. */
  unstored(destination: Destination, payloads: readonly Bytes[], call: RelayCall): UnstoredPosts {
    return new UnstoredPosts(this.deps, destination, payloads, call);
  }

  /** Resolves when the send is complete. At the first failure it rejects as pending, and the queue goes on. */
  outcomeOf(send: Send, queue: string): Promise<SendResult> {
    const outcome = this.#waiters.wait(send, queue);
    if (!this.deps.events.isActive$.value) this.#waiters.releaseAll(clientStopped());
    return outcome;
  }

  /** Resolves when a queue has posted all that it has, or has tried and failed. */
  async tried(name: string): Promise<void> {
    const queue = this.#running.get(name);
    const ended = firstValueFrom(queue?.failed$ ?? EMPTY, { defaultValue: undefined });
    queue?.hurry();
    await ended;
  }

  /** The same for all queues, those that begin meanwhile included. */
  async allTried(): Promise<void> {
    const seen = new Set<JobQueue>();
    for (let unseen; (unseen = [...this.#running].filter(([, queue]) => !seen.has(queue))).length > 0;)
      await Promise.all(unseen.map(([name, queue]) => (seen.add(queue), this.tried(name))));
  }

  #drainAll(call: RelayCall): Observable<unknown> {
    const { store, events, runtime, outage, report } = this.deps;
    const inSlot = slots(QUEUES_IN_ROUND);
    const stored$ = defer(() => store.read().jobs.queues()).pipe(
      retryWithBackoff({
        ...{ firstCeilingMs: RECONNECT_FIRST_CEILING_MS, maxCeilingMs: RECONNECT_MAX_CEILING_MS },
        ...{ random: runtime.random, scheduler: runtime.scheduler, onWait: (_, error) => report(error) },
      }),
    );
    return merge(events.jobQueued$, stored$).pipe(
      filter((name) => !this.#running.has(name)),
      mergeMap((name) => {
        const queue = new JobQueue(this.deps, this.#waiters, name, call);
        this.#running.set(name, queue);
        return queue.run(inSlot).pipe(finalize(() => (this.#running.delete(name), queue.failed$.complete())));
      }),
      finalize(() => {
        this.#waiters.releaseAll(clientStopped());
        outage.end();
      }),
    );
  }
}
