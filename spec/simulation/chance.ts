import { seededRandom } from '../../src/testing/random.js';

export type Chance = ReturnType<typeof chance>;

/** Draws for one purpose of one seed. */
export function chance(seed: number, purpose: string) {
  const random = seededRandom(seed, purpose);
  return {
    odds: (share: number) => share > 0 && random() < share,
    pick: <T>(choices: readonly T[]) => choices[Math.floor(random() * choices.length)],
    /** Every order of magnitude is as likely as any other, so that near misses and long waits both occur. */
    spread: (low: number, high: number) => Math.floor(low * ((high + 1) / low) ** random()),
  };
}
