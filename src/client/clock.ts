import { HOUR_MS } from '../core/durations.js';
import type { Runtime } from '../core/runtime.js';

/** How far the wall clock may part from the monotonic one before we suspect a jump or a suspend. */
const DRIFT_TOLERANCE_MS = HOUR_MS;

/** The date, for ages and expiry. The wall clock may be years off, so the Relay's last word on it comes first. */
export class Clock {
  #reported: number;
  #monotonicThen: number;
  /** Undefined until the Relay has spoken to this process. */
  #wallThen: number | undefined;

  constructor(
    private readonly runtime: Runtime,
    storedRelayTime: number,
  ) {
    this.#reported = storedRelayTime;
    this.#monotonicThen = runtime.scheduler.now();
  }

  heard(relayTime: number): void {
    this.#reported = relayTime;
    this.#monotonicThen = this.runtime.scheduler.now();
    this.#wallThen = this.runtime.wallNow();
  }

  /** Whether `now()` rests on the Relay's word. */
  get isConfirmed(): boolean {
    if (this.#wallThen === undefined) return false;
    return Math.abs(this.runtime.wallNow() - this.#wallThen - this.#elapsedMs()) < DRIFT_TOLERANCE_MS;
  }

  /** It is at least this late. */
  earliest(): number {
    return Math.floor(this.#reported + this.#elapsedMs());
  }

  /** The best guess. */
  now(): number {
    return this.isConfirmed ? this.earliest() : this.stamp();
  }

  /** The date on a row that will be purged: neither clock alone can make it look old. */
  stamp(): number {
    return Math.max(this.earliest(), Math.floor(this.runtime.wallNow()));
  }

  /** What purges go by: neither clock alone can make anything go early. */
  purgeTime(): number {
    return Math.min(this.runtime.wallNow(), this.#reported);
  }

  #elapsedMs(): number {
    return this.runtime.scheduler.now() - this.#monotonicThen;
  }
}
