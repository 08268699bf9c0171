import { SealstreamError, withDetails } from '../../core/errors.js';
import type { Send } from '../../store/sends.js';
import type { SendResult } from '../api.js';
import type { Context } from '../context.js';

interface Waiter {
  readonly serial: number;
  readonly clientMessageId: string;
  readonly promise: Promise<SendResult>;
  readonly settle: (outcome: SendResult | SealstreamError) => void;
  lane: string;
  ticket: number;
}

/** The `send()` calls that wait for their sends, by the lane that each is in. */
export class Waiters {
  readonly #bySerial = new Map<number, Waiter>();
  readonly #byLane = new Map<string, Set<Waiter>>();
  #tickets = 0;

  constructor(
    { facts, report }: Context,
    private readonly onWaiting: (lane: string) => void,
  ) {
    facts.sendMoved$.subscribe(({ serial, lane }) => {
      const waiter = this.#bySerial.get(serial);
      if (waiter && waiter.lane !== lane) this.#enter(waiter, lane);
    });
    facts.sendEnded$.subscribe(({ serial, outcome }) => {
      const waiter = this.#bySerial.get(serial);
      if (waiter) this.#end(waiter, outcome);
      else if (outcome instanceof SealstreamError) report(outcome);
    });
  }

  /** Those who begin to wait from now on have a higher ticket. */
  get lastTicket(): number {
    return this.#tickets;
  }

  wait({ serial, clientMessageId }: Send, lane: string): Promise<SendResult> {
    let waiter = this.#bySerial.get(serial);
    if (!waiter) {
      let settle!: Waiter['settle'];
      const promise = new Promise<SendResult>((resolve, reject) => {
        settle = (outcome) => (outcome instanceof SealstreamError ? reject(outcome) : resolve(outcome));
      });
      this.#bySerial.set(serial, (waiter = { serial, clientMessageId, promise, settle, lane, ticket: 0 }));
    }
    this.#enter(waiter, lane);
    return waiter.promise;
  }

  has(lane: string): boolean {
    return this.#byLane.has(lane);
  }

  /** Rejects a lane's waiters, up to a ticket, as pending. Gives whether there were any. */
  release(lane: string, error: SealstreamError, upToTicket = Infinity): boolean {
    const released = [...(this.#byLane.get(lane) ?? [])].filter(({ ticket }) => ticket <= upToTicket);
    for (const waiter of released)
      this.#end(waiter, withDetails(error, { clientMessageId: waiter.clientMessageId, pending: true }));
    return released.length > 0;
  }

  releaseAll(error: SealstreamError): void {
    for (const lane of [...this.#byLane.keys()]) this.release(lane, error);
  }

  #enter(waiter: Waiter, lane: string): void {
    this.#leave(waiter);
    waiter.lane = lane;
    waiter.ticket = ++this.#tickets;
    this.#byLane.set(lane, (this.#byLane.get(lane) ?? new Set<Waiter>()).add(waiter));
    this.onWaiting(lane);
  }

  #leave(waiter: Waiter): void {
    const waiting = this.#byLane.get(waiter.lane);
    if (waiting?.delete(waiter) && waiting.size === 0) this.#byLane.delete(waiter.lane);
  }

  #end(waiter: Waiter, outcome: SendResult | SealstreamError): void {
    this.#leave(waiter);
    this.#bySerial.delete(waiter.serial);
    waiter.settle(outcome);
  }
}
