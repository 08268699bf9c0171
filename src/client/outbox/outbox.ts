import { filter, Subject } from 'rxjs';
import { firstUnlessAborted } from '../../core/abort.js';
import { slots } from '../../operators/slots.js';
import type { Send } from '../../store/sends.js';
import type { RelayCall } from '../../transport/relay-server.js';
import { clientStopped } from '../activity.js';
import type { SendResult } from '../api.js';
import { Lane, type LaneHost, type Nudge } from './lane.js';
import type { Postal } from './postal.js';
import { Waiters } from './waiters.js';

const LANES_IN_ROUND = 256;

/** Keeps a lane running for every queue of jobs in the store, from `resume()` until `suspend()`. */
export class Outbox {
  readonly #lanes = new Map<string, Lane>();
  readonly #rested$ = new Subject<string>();
  readonly #host: LaneHost;
  #call: RelayCall | undefined;

  constructor(private readonly postal: Postal) {
    this.#host = {
      postal,
      waiters: new Waiters(postal, (lane) => this.#nudge(lane, 'awaited')),
      inRound: slots(LANES_IN_ROUND),
      rested: (lane, isEmpty) => {
        if (isEmpty) this.#lanes.delete(lane);
        this.#rested$.next(lane);
      },
    };
    postal.facts.jobQueued$.subscribe((lane) => this.#nudge(lane, 'queued'));
    postal.facts.identityTrusted$.subscribe(() => this.nudgeAll('trusted'));
  }

  resume(): void {
    if (this.#call) return;
    const lanes = this.postal.peek().jobs.lanes();
    this.#call = this.postal.call();
    for (const lane of lanes) this.#nudge(lane, 'queued');
  }

  /** The lanes end by their call's signal. Their jobs stay in the store. */
  suspend(): void {
    this.#call = undefined;
    this.#lanes.clear();
    this.#host.waiters.releaseAll(clientStopped());
  }

  nudgeAll(nudge: Nudge): void {
    for (const lane of [...this.#lanes.values()]) lane.nudge(nudge);
  }

  /** Resolves when the send is complete. At the first setback it rejects as pending, and the lane goes on. */
  outcomeOf(send: Send, lane: string): Promise<SendResult> {
    const outcome = this.#host.waiters.wait(send, lane);
    if (!this.#call) this.#host.waiters.releaseAll(clientStopped());
    return outcome;
  }

  /** Resolves when a lane has posted all that it has, or has tried and failed. */
  async tried(lane: string): Promise<void> {
    if (!this.#call || !this.#lanes.has(lane)) return;
    const rested = firstUnlessAborted(this.#rested$.pipe(filter((name) => name === lane)), this.#call.signal);
    this.#nudge(lane, 'awaited');
    await rested.catch(() => undefined);
  }

  #nudge(name: string, nudge: Nudge): void {
    const running = this.#lanes.get(name);
    if (running || !this.#call) return running?.nudge(nudge);
    const lane = new Lane(this.#host, name, this.#call);
    this.#lanes.set(name, lane);
    void lane.run();
  }
}
