/** `last` waits until nothing else is due at its instant. */
export type Turn = 'in-order' | 'last';

export interface Timer {
  readonly at: number;
  /** Sorts the timers of one instant. */
  readonly rank: readonly number[];
  readonly fire: () => void;
}

function compare(a: Timer, b: Timer): number {
  if (a.at !== b.at) return a.at - b.at;
  const place = a.rank.findIndex((value, index) => value !== b.rank[index]);
  return place < 0 ? 0 : a.rank[place]! - b.rank[place]!;
}

/** Virtual milliseconds since the start of a run, and the timers that wait for them. */
export class Clock {
  now = 0;
  /** How many timers have fired. */
  steps = 0;
  #created = 0;
  /** Latest first, so that the next is the cheapest to take. */
  readonly #timers: Timer[] = [];

  /**
   * Timers of one instant fire in the order that they were set, except that those set between two steps go by `owner`
   * first. Which owner's native work ends first is a matter of real timing, and must not show in the trace.
   */
  set(delayMs: number, owner: number, fire: () => void, turn: Turn = 'in-order'): () => void {
    const timer = { at: this.now + delayMs, rank: [turn === 'last' ? 1 : 0, this.steps, owner, this.#created++], fire };
    this.#timers.splice(this.#placeOf(timer), 0, timer);
    return () => {
      const place = this.#placeOf(timer);
      if (this.#timers[place] === timer) this.#timers.splice(place, 1);
    };
  }

  get nextAt(): number | undefined {
    return this.#timers.at(-1)?.at;
  }

  step(): void {
    const timer = this.#timers.pop();
    if (!timer) return;
    this.now = timer.at;
    this.steps++;
    timer.fire();
  }

  #placeOf(timer: Timer): number {
    let [low, high] = [0, this.#timers.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (compare(this.#timers[middle]!, timer) > 0) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
