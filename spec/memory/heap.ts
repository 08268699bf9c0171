import { setImmediate as nextTurn } from 'node:timers/promises';
import { getHeapSpaceStatistics } from 'node:v8';
import { expect } from 'chai';

export const MIB = 1024 * 1024;
const LEVEL_BYTES = 2 * MIB;
/** Room for the work that is under way. */
const BUSY_BYTES = 20 * MIB;
const BUSY_READINGS = 25;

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
  /** Waits for what is still under way, before a reading at rest. */
  settle?(): Promise<void>;
}

const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Compares the heap at rest before and after the load, and that in the middle of its early and its late rounds. */
export async function expectLevel(what: string, { warmUps, rounds, round, settle }: Load) {
  const busy: number[] = [];
  async function heapAfter(from: number, count: number) {
    for (let index = from; index < from + count; index++) {
      const isRead = index >= warmUps && (index - warmUps) % Math.ceil(rounds / BUSY_READINGS) === 0;
      await Promise.all([round(index), isRead && heapAfterGc().then((bytes) => busy.push(bytes))]);
    }
    await settle?.();
    return heapAfterGc();
  }
  const before = await heapAfter(0, warmUps);
  expect(measured(`Growth across ${what}`, (await heapAfter(warmUps, rounds)) - before)).to.be.below(LEVEL_BYTES);
  // The work that is under way takes some seconds to build up after a rest, and varies with the machine's speed.
  const [early, late] = [median(busy.slice(5, 15)), median(busy.slice(15))];
  const allowed = LEVEL_BYTES + (early - before) / 2;
  expect(measured('  while busy, from earlier rounds to later ones', late - early)).to.be.below(allowed);
  expect(measured('  while busy, at most', Math.max(...busy) - before)).to.be.below(BUSY_BYTES);
}
