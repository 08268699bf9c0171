import { defer, type Observable, type SchedulerLike, Subject, tap, timer } from 'rxjs';
import type { SealstreamError } from '../../core/errors.js';
import { slots } from '../../operators/slots.js';
import { PROBE_INTERVAL_MS } from '../limits.js';

/** Failures that may be the Relay's, or the network's, and not one recipient's. */
const SIGNS = [
  'RELAY_UNREACHABLE',
  'RELAY_UNAVAILABLE',
  'INVALID_RESPONSE',
  'DELIVERY_UNCERTAIN',
  'UNAUTHORIZED',
  'ACCOUNT_SUSPENDED',
];

/** An outage is when two queues have failed with no success in between. Queues then take turns to probe the Relay. */
export class Outage {
  /** There is reason to think that the Relay can be reached again. */
  readonly ended$ = new Subject<void>();
  /** Emits when it is the subscriber's turn: at most one a second, first come, first served. */
  readonly probe$: Observable<unknown>;
  readonly #failing = new Set<string>();
  #nextProbeAt = -Infinity;

  constructor(private readonly scheduler: SchedulerLike) {
    this.probe$ = defer(() => timer(Math.max(0, this.#nextProbeAt - scheduler.now()), scheduler)).pipe(
      tap(() => this.#putOff(PROBE_INTERVAL_MS)),
      slots(1),
    );
  }

  get isOn(): boolean {
    return this.#failing.size > 1;
  }

  noteFailure(queue: string, { code, retryAfterMs = 0 }: SealstreamError): void {
    if (!SIGNS.includes(code)) return;
    if (!this.isOn) this.#failing.add(queue);
    this.#putOff(retryAfterMs);
  }

  noteSuccess(): void {
    if (this.isOn) this.end();
    else this.#forget();
  }

  end(): void {
    this.#forget();
    this.ended$.next();
  }

  #forget(): void {
    this.#failing.clear();
    this.#nextProbeAt = -Infinity;
  }

  #putOff(waitMs: number): void {
    this.#nextProbeAt = Math.max(this.#nextProbeAt, this.scheduler.now() + waitMs);
  }
}
