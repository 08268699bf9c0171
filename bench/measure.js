import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';

export const BODY_BYTES = 256;

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** libsignal's objects are freed only after a major collection. */
async function collect() {
  globalThis.gc();
  await nextTurn();
}

/** Operations a second. The garbage that `work` leaves is charged to it, for the baselines and for us alike. */
export async function rate(count, work) {
  await collect();
  const start = performance.now();
  await work();
  await collect();
  return (count * 1000) / (performance.now() - start);
}

/** This process's processor time for each operation, on all its threads, compilers and collectors included. */
export async function cpuMicros(count, work) {
  await collect();
  const before = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / count;
}

/** Long enough for what follows a message to end: its acknowledgment, its Relay receipt, and their commits. */
export const IDLE_MS = 10;

/** The median time of `count` runs, in milliseconds, each on an idle link. */
export async function medianMs(count, work) {
  const times = [];
  for (let index = 0; index < count; index++) {
    await sleep(IDLE_MS);
    const start = performance.now();
    await work(index);
    times.push(performance.now() - start);
  }
  return median(times);
}

/** Runs `task` `count` times, with `width` of them outstanding. */
export async function outstanding(width, count, task) {
  let next = 0;
  const worker = async () => {
    while (next < count) await task(next++);
  };
  await Promise.all(Array.from({ length: width }, worker));
}
