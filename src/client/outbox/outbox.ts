import { filter, Subject } from 'rxjs';
import { firstUnlessAborted } from '../../core/abort.js';
import { SealstreamError } from '../../core/errors.js';
import { slots } from '../../operators/slots.js';
import type { Send } from '../../store/sends.js';
import type { RelayCall } from '../../transport/relay-server.js';
import { POSTS_PER_REQUEST } from '../../wire/limits.js';
import { clientStopped } from '../activity.js';
import type { SendResult } from '../api.js';
import type { Tx } from '../context.js';
import { inBatches } from '../queues.js';
import { admit, laneOf } from './admit.js';
import type { Draft } from './draft.js';
import { Lane, type LaneHost, type Nudge } from './lane.js';
import type { Postal } from './postal.js';
import { resultOf } from './sends.js';
import { Waiters } from './waiters.js';

const LANES_IN_ROUND = 256;

interface Admission {
  readonly draft: Draft;
  /** Given the outcome as soon as the send is on disk. */
  readonly follow?: (outcome: SendResult | Promise<SendResult>) => void;
}

/** Keeps a lane running for every queue of jobs in the store, from `resume()` until `suspend()`. */
export class Outbox {
  readonly #lanes = new Map<string, Lane>();
  readonly #rested$ = new Subject<string>();
  readonly #host: LaneHost;
  readonly #admit: (admission: Admission) => Promise<unknown>;
  #lastAdmission: Promise<unknown> = Promise.resolve();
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
    this.#admit = inBatches<Admission, Send>(postal.runtime, {
      maxSize: POSTS_PER_REQUEST,
      run: (admissions) => postal.transact((tx) => this.#admitAll(tx, admissions)),
    });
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

  /** Resolves when the draft is on disk. Drafts that come together share an operation. */
  admit(draft: Draft, follow?: Admission['follow']): Promise<unknown> {
    return (this.#lastAdmission = this.#admit({ draft, follow }));
  }

  /** Resolves when every draft so far is on disk, or refused. */
  admitted(): Promise<unknown> {
    return this.#lastAdmission.catch(() => undefined);
  }

  /** Resolves when a lane has posted all that it has, or has tried and failed. */
  async tried(lane: string): Promise<void> {
    if (!this.#call || !this.#lanes.has(lane)) return;
    const rested = firstUnlessAborted(this.#rested$.pipe(filter((name) => name === lane)), this.#call.signal);
    this.#nudge(lane, 'awaited');
    await rested.catch(() => undefined);
  }

  #admitAll(tx: Tx, admissions: readonly Admission[]): (Send | SealstreamError)[] {
    const drafts = admissions.map(({ draft }) => draft);
    return admit(this.postal, tx, drafts).map((send, index) => {
      const follow = admissions[index]?.follow;
      if (send instanceof SealstreamError || !follow) return send;
      const lane = (send.tally.devices > 0 && tx.jobs.laneOf(send.serial)) || laneOf(send.to);
      // Before any later operation's effects, one of which may end the send.
      tx.afterCommit(() => follow(send.finished ? resultOf(this.postal, send) : this.#outcomeOf(send, lane)));
      return send;
    });
  }

  /** Resolves when the send is complete. At the first setback it rejects as pending, and the lane goes on. */
  #outcomeOf(send: Send, lane: string): Promise<SendResult> {
    const outcome = this.#host.waiters.wait(send, lane);
    if (!this.#call) this.#host.waiters.releaseAll(clientStopped());
    return outcome;
  }

  #nudge(name: string, nudge: Nudge): void {
    const running = this.#lanes.get(name);
    if (running || !this.#call) return running?.nudge(nudge);
    const lane = new Lane(this.#host, name, this.#call);
    this.#lanes.set(name, lane);
    void lane.run();
  }
}
