import { SealstreamError, withDetails } from '../../core/errors.js';
import type { Send } from '../../store/sends.js';
import type { SendResult } from '../api.js';
import type { Uses } from '../core.js';

interface Waiter {
  readonly serial: number;
  readonly clientMessageId: string;
  readonly promise: Promise<SendResult>;
  readonly settle: (outcome: SendResult | SealstreamError) => void;
  queue: string;
  ticket: number;
}

/** The `send()` calls that wait for their sends, by the queue that each is in. */
export class Waiters {
  readonly #bySerial = new Map<number, Waiter>();
  readonly #byQueue = new Map<string, Set<Waiter>>();
  #tickets = 0;

  constructor(
    { events, report }: Uses<'events' | 'report'>,
    private readonly onWaiting: (queue: string) => void,
  ) {
    events.sendMoved$.subscribe(({ serial, queue }) => {
      const waiter = this.#bySerial.get(serial);
      if (waiter && waiter.queue !== queue) this.#enter(waiter, queue);
    });
    events.sendEnded$.subscribe(({ serial, outcome }) => {
      const waiter = this.#bySerial.get(serial);
      if (waiter) this.#end(waiter, outcome);
      else if (outcome instanceof SealstreamError && outcome.code !== 'SEND_CANCELLED') report(outcome);
    });
  }

  /** Those who begin to wait from now on have a higher ticket. */
  get lastTicket(): number {
    return this.#tickets;
  }

  wait({ serial, clientMessageId }: Send, queue: string): Promise<SendResult> {
    let waiter = this.#bySerial.get(serial);
    if (!waiter) {
      let settle!: Waiter['settle'];
      const promise = new Promise<SendResult>((resolve, reject) => {
        settle = (outcome) => (outcome instanceof SealstreamError ? reject(outcome) : resolve(outcome));
      });
      this.#bySerial.set(serial, (waiter = { serial, clientMessageId, promise, settle, queue, ticket: 0 }));
    }
    this.#enter(waiter, queue);
    return waiter.promise;
  }

  has(queue: string): boolean {
    return this.#byQueue.has(queue);
  }

  /** Rejects a queue's waiters, up to a ticket, as pending. Gives whether there were any. */
  release(queue: string, error: SealstreamError, upToTicket = Infinity): boolean {
    const released = [...(this.#byQueue.get(queue) ?? [])].filter(({ ticket }) => ticket <= upToTicket);
    for (const waiter of released)
      this.#end(waiter, withDetails(error, { clientMessageId: waiter.clientMessageId, pending: true }));
    return released.length > 0;
  }

  releaseAll(error: SealstreamError): void {
    for (const queue of [...this.#byQueue.keys()]) this.release(queue, error);
  }

  #enter(waiter: Waiter, queue: string): void {
    this.#leave(waiter);
    waiter.queue = queue;
    waiter.ticket = ++this.#tickets;
    this.#byQueue.set(queue, (this.#byQueue.get(queue) ?? new Set<Waiter>()).add(waiter));
    this.onWaiting(queue);
  }

  #leave(waiter: Waiter): void {
    const waiting = this.#byQueue.get(waiter.queue);
    if (waiting?.delete(waiter) && waiting.size === 0) this.#byQueue.delete(waiter.queue);
  }

  #end(waiter: Waiter, outcome: SendResult | SealstreamError): void {
    this.#leave(waiter);
    this.#bySerial.delete(waiter.serial);
    waiter.settle(outcome);
  }
}
