import { type Bytes, viewOf } from '../core/bytes.js';

const BLOCK_BYTES = 4096;

let block = new Uint8Array();

/** For a secret. */
export const randomBytes = (count: number): Bytes => crypto.getRandomValues(new Uint8Array(count));

/** For a salt or an id. They are drawn in blocks, since each draw costs as much as a block. */
export function saltBytes(count: number): Bytes {
  if (block.length < count) block = randomBytes(BLOCK_BYTES);
  const drawn = block.subarray(0, count);
  block = block.subarray(count);
  return drawn;
}

/** From 0 to `limit - 1`. The bias is negligible while `limit` is far below 2^32. */
export const randomBelow = (limit: number): number => viewOf(randomBytes(4)).getUint32(0) % limit;
