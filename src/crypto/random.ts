import { randomBytes } from 'node:crypto';

const BLOCK_BYTES = 4096;

let block = Buffer.alloc(0);

/** A few random bytes, for a salt or an id. They are drawn in blocks, since each draw costs as much as a block. */
export function someRandomBytes(count: number): Buffer {
  if (block.length < count) block = randomBytes(BLOCK_BYTES);
  const drawn = block.subarray(0, count);
  block = block.subarray(count);
  return drawn;
}
