import { Subject } from 'rxjs';
import type { Send } from '../../store/sends.js';
import type { Tables } from '../../store/tables.js';
import type { Uses } from '../core.js';

/** Knows which unfinished sends may have reached the Relay, since only the others can be cancelled. */
export class Departures {
  /** Emits after each try at a post. */
  readonly tried$ = new Subject<void>();
  #jobsVersion = 0;
  readonly #underWay = new Set<number>();
  readonly #mayHaveLeft = new Set<number>();
  readonly #firstSerial: number;

  constructor(
    private readonly deps: Uses<'store' | 'events'>,
    private readonly postRequestCount: () => number,
  ) {
    this.#firstSerial = deps.store.nextSerial();
    deps.events.sendEnded$.subscribe(({ serial }) => this.#mayHaveLeft.delete(serial));
  }

  /** A round that was prepared under an earlier version is out of date, and must not be posted. */
  get jobsVersion(): number {
    return this.#jobsVersion;
  }

  /** For code that deletes or changes jobs from outside their queue. */
  noteJobsChanged(): void {
    this.#jobsVersion++;
  }

  /** Runs one try at the posts of these sends. */
  async track(serials: readonly number[], post: () => Promise<void>): Promise<void> {
    const before = this.postRequestCount();
    for (const serial of serials) this.#underWay.add(serial);
    try {
      await post();
    } catch (error) {
      if (this.postRequestCount() !== before) this.#noteUncertain(serials);
      throw error;
    } finally {
      for (const serial of serials) this.#underWay.delete(serial);
      this.tried$.next();
    }
  }

  isUnderWay(serial: number): boolean {
    return this.#underWay.has(serial);
  }

  /** An earlier run of the client may have posted whatever it encrypted, which has retry copies. */
  mayHaveLeft({ copies }: Tables, { serial, state, tally }: Send): boolean {
    if (state !== 'pending' || tally.devices > 0 || tally.duplicate !== undefined) return true;
    return this.#mayHaveLeft.has(serial) || (serial < this.#firstSerial && copies.hasAny(serial));
  }

  #noteUncertain(serials: readonly number[]): void {
    for (const serial of serials) this.#mayHaveLeft.add(serial);
    // Finished sends and control sends emit no `sendEnded$` later, so they are removed here.
    const { sends } = this.deps.store.read();
    for (const serial of serials) if (sends.get(serial)?.finished !== false) this.#mayHaveLeft.delete(serial);
  }
}
