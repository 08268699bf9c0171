import { createHash } from 'node:crypto';

const BYTES_PER_DRAW = 6;

/** A sequence in [0, 1) for one `purpose`. Each has its own, so a draw in one place shifts no other. */
export function seededRandom(seed: number, purpose: string): () => number {
  let draws = 0;
  return () => {
    const digest = createHash('sha256').update(`${seed}\n${purpose}\n${draws++}`).digest();
    return digest.readUIntBE(0, BYTES_PER_DRAW) / 2 ** (8 * BYTES_PER_DRAW);
  };
}
