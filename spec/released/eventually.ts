import { setTimeout as sleep } from 'node:timers/promises';

const PATIENCE_MS = 30_000;

/** Repeats an assertion until it holds. Two builds share no virtual clock, so these tests run in real time. */
export async function eventually(assertion: () => unknown) {
  for (const deadline = performance.now() + PATIENCE_MS; ; await sleep(10)) {
    try {
      return void (await assertion());
    } catch (error) {
      if (performance.now() > deadline) throw error;
    }
  }
}
