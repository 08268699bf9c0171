import { HOUR_MS, SECOND_MS } from '../core/durations.js';
import type { Runtime } from '../core/runtime.js';
import { randomBelow } from '../protocol/random.js';
import type { Deadline, Moment } from '../store/sends.js';

/** How far the wall clock may part from the monotonic one before we suspect a jump or a suspend. */
const DRIFT_TOLERANCE_MS = HOUR_MS;
/** The same, for a message with a deadline. */
const EXACT_WITHIN_MS = 2 * SECOND_MS;

/** The date, for ages and expiry. The wall clock may be years off, so the Relay's last word on it comes first. */
export class Clock {
  #reported: number;
  #monotonicThen: number;
  /** Undefined until the Relay has spoken to this process. */
  #wallThen: number | undefined;
  readonly #run = randomBelow(2 ** 32);
  readonly #startedAt: number;

  constructor(
    private readonly runtime: Runtime,
    storedRelayTime: number,
  ) {
    this.#reported = storedRelayTime;
    this.#startedAt = this.#monotonicThen = runtime.scheduler.now();
  }

  heard(relayTime: number): void {
    this.#reported = relayTime;
    this.#monotonicThen = this.runtime.scheduler.now();
    this.#wallThen = this.runtime.wallNow();
  }

  /** Whether `now()` rests on the Relay's word. */
  get isConfirmed(): boolean {
    return this.#driftMs() < DRIFT_TOLERANCE_MS;
  }

  /** Whether no suspend of more than a moment can have passed since. */
  get isExact(): boolean {
    return this.#driftMs() < EXACT_WITHIN_MS;
  }

  moment(): Moment {
    const [wall, monotonic] = [Math.floor(this.runtime.wallNow()), Math.floor(this.runtime.scheduler.now())];
    return {
      wall,
      relay: this.earliest(),
      monotonic,
      run: this.#run,
      isUnconfirmed: this.isConfirmed ? undefined : true,
    };
  }

  /**
   * The time that has surely passed since a moment. The monotonic clock misses suspends and restarts, so those count as
   * far as the wall clock and the Relay's both show them. Setting either clock alone adds nothing.
   */
  ageMs({ wall, relay, monotonic, run, isUnconfirmed }: Moment): number {
    const isThisRun = run === this.#run;
    const witnessedMs = this.runtime.scheduler.now() - (isThisRun ? monotonic : this.#startedAt);
    // A client that starts offline with a wrong date would take its correction for a suspend.
    if (isThisRun && isUnconfirmed) return witnessedMs;
    return Math.max(witnessedMs, Math.min(this.runtime.wallNow() - wall, this.earliest() - relay));
  }

  /** Not below 0. */
  remainingMs({ since, withinMs }: Deadline): number {
    return Math.max(0, Math.floor(withinMs - this.ageMs({ ...since, isUnconfirmed: undefined })));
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

  #driftMs(): number {
    return this.#wallThen === undefined
      ? Infinity
      : Math.abs(this.runtime.wallNow() - this.#wallThen - this.#elapsedMs());
  }

  #elapsedMs(): number {
    return this.runtime.scheduler.now() - this.#monotonicThen;
  }
}
