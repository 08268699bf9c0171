import { setTimeout as sleep } from 'node:timers/promises';

/**
 * For work that anybody can cause, at any rate. Each call gets the outcome of a run that starts after the call, so it is
 * never stale. Those who wait share that run, and it starts at least `pauseMs` after the end of the one before.
 */
export function paced(work: () => Promise<unknown>, pauseMs: number): () => Promise<unknown> {
  let endedAt: Promise<number> = Promise.resolve(-Infinity);
  let next: Promise<unknown> | undefined;

  async function run(): Promise<unknown> {
    const waitMs = (await endedAt) + pauseMs - performance.now();
    if (waitMs > 0) await sleep(waitMs);
    next = undefined;
    const outcome = work();
    endedAt = Promise.allSettled([outcome]).then(() => performance.now());
    return outcome;
  }

  return () => (next ??= run());
}
