import type { Bytes } from '../../core/bytes.js';
import { MAX_SKIPPED_KEYS } from './limits.js';
import { byte, mac, MAX_UINT32 } from './primitives.js';
import { check } from './refusal.js';

// The symmetric ratchet of pairwise sessions and sender keys. Each step gives the seed of one message's keys.

export interface ChainKey {
  /** Of the next message. */
  readonly index: number;
  readonly key: Bytes;
}

export interface SkippedSeed {
  readonly index: number;
  readonly seed: Bytes;
}

const [SEED, NEXT_KEY] = [byte(1), byte(2)];

export const seedOf = ({ key }: ChainKey): Bytes => mac(key, SEED);

export function nextChainKey({ index, key }: ChainKey): ChainKey {
  check(index < MAX_UINT32, 'The chain is used up');
  return { index: index + 1, key: mac(key, NEXT_KEY) };
}

/** Steps forward to `index`, and gives the seeds that were passed, oldest first, as far as a chain would keep them. */
export function skipTo(from: ChainKey, index: number): { chainKey: ChainKey; skipped: SkippedSeed[] } {
  const skipped: SkippedSeed[] = [];
  let chainKey = from;
  for (; chainKey.index < index; chainKey = nextChainKey(chainKey))
    if (index - chainKey.index <= MAX_SKIPPED_KEYS) skipped.push({ index: chainKey.index, seed: seedOf(chainKey) });
  return { chainKey, skipped };
}
