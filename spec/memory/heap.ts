import { setImmediate as nextTurn } from 'node:timers/promises';

export const MIB = 1024 * 1024;

/** Bytes in use after a collection, buffers included. */
export function heapNow(): number {
  gc!();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}

/** What a finalizer holds is freed only a turn after its object was collected. */
export async function heapAfterGc(): Promise<number> {
  gc!();
  await nextTurn();
  gc!();
  await nextTurn();
  return heapNow();
}

export function measured(what: string, bytes: number): number {
  console.log(`      ${what}: ${(bytes / MIB).toFixed(2)} MiB`);
  return bytes;
}

/** How much the heap grows over `rounds`, after `warmUps` in which caches fill and code is compiled. */
export async function growth(
  warmUps: number,
  rounds: number,
  round: (index: number) => Promise<unknown>,
  settle?: () => Promise<void>,
) {
  async function heapAfter(from: number, count: number) {
    for (let index = from; index < from + count; index++) await round(index);
    await settle?.();
    return heapAfterGc();
  }
  const before = await heapAfter(0, warmUps);
  return measured('growth', (await heapAfter(warmUps, rounds)) - before);
}
