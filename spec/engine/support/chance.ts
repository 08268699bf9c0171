import { createCipheriv, createHash } from 'node:crypto';
import { ml_kem768 } from '@noble/post-quantum/ml-kem.js';
import { type Bytes, viewOf } from '../../../src/core/bytes.js';
import type { Randomness } from '../../../src/engine/portable/randomness.js';

export interface Chance extends Randomness {
  /** A whole number from 0 up to, and not including, `limit`. */
  below(limit: number): number;
  pick<T>(choices: readonly T[]): T;
  uuid(): string;
}

export function seeded(seed: string | number): Chance {
  const stream = createCipheriv('aes-256-ctr', createHash('sha256').update(String(seed)).digest(), Buffer.alloc(16));
  const bytes = (length: number): Bytes => new Uint8Array(stream.update(Buffer.alloc(length)));
  const below = (limit: number): number => Math.floor((viewOf(bytes(4)).getUint32(0) / 2 ** 32) * limit);
  return {
    bytes,
    below,
    kemKeyPair: () => ml_kem768.keygen(bytes(64)),
    pick: (choices) => choices[below(choices.length)]!,
    uuid: () => [4, 2, 2, 2, 6].map((length) => Buffer.from(bytes(length)).toString('hex')).join('-'),
  };
}
