import { setImmediate as nextTurn } from 'node:timers/promises';
import { getHeapSpaceStatistics } from 'node:v8';
import { expect } from 'chai';

export const MIB = 1024 * 1024;
const LEVEL_BYTES = 2 * MIB;

/** Bytes in use after a collection, buffers included. Compiled code, which comes whenever it gets hot, is not. */
export function heapNow(): number {
  gc!();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  const code = getHeapSpaceStatistics().find(({ space_name }) => space_name === 'code_space')!;
  return heapUsed + arrayBuffers - code.space_used_size;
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
  console.log(`${what}: ${(bytes / MIB).toFixed(2)} MiB`);
  return bytes;
}

interface Load {
  /** Rounds before the first reading, in which caches fill and code is compiled. */
  warmUps: number;
  rounds: number;
  round(index: number): Promise<unknown>;
  /** Waits for what is still under way, before each reading. */
  settle?(): Promise<void>;
}

export async function expectLevel(what: string, { warmUps, rounds, round, settle }: Load) {
  async function heapAfter(from: number, count: number) {
    for (let index = from; index < from + count; index++) await round(index);
    await settle?.();
    return heapAfterGc();
  }
  const before = await heapAfter(0, warmUps);
  expect(measured(`Growth across ${what}`, (await heapAfter(warmUps, rounds)) - before)).to.be.below(LEVEL_BYTES);
}
