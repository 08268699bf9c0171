import { Subscription, timer } from 'rxjs';
import { SECOND_MS } from '../../core/durations.js';
import type { Context } from '../context.js';
import { reasonOf } from '../storage/failures.js';

const RETRY_MS = SECOND_MS;

/** Items that wait for the database. One that is added twice before its turn is worked on once. */
export interface DueSet<Item> {
  readonly add: (item: Item) => void;
  /** Retries nothing from now on, and resolves when each item has had its try. */
  readonly close: () => Promise<void>;
}

/** Gives `work` one batch at a time, and the items of a batch that failed again a second later. */
export function dueSet<Item>(
  { runtime, settings }: Context,
  batchSize: number,
  work: (items: Item[]) => Promise<void>,
): DueSet<Item> {
  const due = new Set<Item>();
  const retries = new Subscription();
  let running: Promise<void> | undefined;

  function take(): Item[] {
    const batch: Item[] = [];
    for (const item of due) if (due.delete(item) && batch.push(item) === batchSize) break;
    return batch;
  }

  async function drain(): Promise<void> {
    // What one turn adds shares a batch.
    await Promise.resolve();
    for (let batch; (batch = take()).length > 0;) {
      try {
        await work(batch);
      } catch (error) {
        settings.logger.warn({ reason: reasonOf(error) }, 'Could not keep presence up to date');
        const failed = [...batch, ...due];
        due.clear();
        retries.add(timer(RETRY_MS, runtime.scheduler).subscribe(() => failed.forEach(add)));
      }
    }
    running = undefined;
  }

  function add(item: Item): void {
    due.add(item);
    running ??= drain();
  }

  return { add, close: async () => (retries.unsubscribe(), running) };
}
