import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Runtime } from '../core/runtime.js';

/** Lets all that is ready in this turn of the event loop come together. */
export function gather(runtime: Runtime): Promise<void> {
  return runtime.hold(nextTurn());
}

const ITEMS_PER_TURN = 25;

/** libsignal's promises can chain with no turn of the event loop, so a long run of them makes room for other events. */
export function breathe(runtime: Runtime, itemsDone: number): Promise<void> | undefined {
  return itemsDone > 0 && itemsDone % ITEMS_PER_TURN === 0 ? gather(runtime) : undefined;
}

/** Gives a function that runs tasks one at a time, in call order. */
export function oneAtATime(): <T>(task: () => Promise<T>) => Promise<T> {
  let last: Promise<unknown> = Promise.resolve();
  return (task) => (last = last.then(task, task));
}

/** Callers that ask while `task` runs share its result. */
export function shared<Argument, T>(task: (argument: Argument) => Promise<T>): (argument: Argument) => Promise<T> {
  let running: Promise<T> | undefined;
  return (argument) => (running ??= task(argument).finally(() => (running = undefined)));
}

interface Batching<Item, Result> {
  readonly maxSize: number;
  /** How many batches of one key may run at once. With one, items keep their order. */
  readonly concurrency?: number;
  /** Gives a result for each item. One that is an Error rejects its item alone. */
  readonly run: (items: Item[], key: string) => Promise<(Result | Error)[]>;
}

interface Queue<Item, Result> {
  readonly entries: { item: Item; resolve: (result: Result) => void; reject: (error: unknown) => void }[];
  workers: number;
}

/** Turns single calls into batches: those of one key that are made together, or while a batch runs, share the next. */
export function inBatches<Item, Result>(
  runtime: Runtime,
  { maxSize, concurrency = 1, run }: Batching<Item, Result>,
): (item: Item, key?: string) => Promise<Result> {
  const queues = new Map<string, Queue<Item, Result>>();

  async function work(key: string, queue: Queue<Item, Result>): Promise<void> {
    queue.workers++;
    do {
      await gather(runtime);
      const batch = queue.entries.splice(0, maxSize);
      if (batch.length === 0) break;
      try {
        const results = await run(
          batch.map(({ item }) => item),
          key,
        );
        batch.forEach(({ resolve, reject }, index) => {
          const result = results[index] as Result | Error;
          return result instanceof Error ? reject(result) : resolve(result);
        });
      } catch (error) {
        batch.forEach(({ reject }) => reject(error));
      }
    } while (queue.entries.length > 0);
    if (--queue.workers === 0) queues.delete(key);
  }

  return (item, key = '') =>
    new Promise((resolve, reject) => {
      const queue = queues.get(key) ?? { entries: [], workers: 0 };
      queues.set(key, queue);
      queue.entries.push({ item, resolve, reject });
      if (queue.workers < concurrency) void work(key, queue);
    });
}
