import { defer, firstValueFrom, race, type SchedulerLike, timer } from 'rxjs';
import { slots } from '../operators/slots.js';

export type InTurn = <T>(task: () => Promise<T>) => Promise<T>;

/** Runs tasks in call order, `count` at a time. */
export function inTurns(count = 1): InTurn {
  const inSlot = slots(count);
  return (task) => firstValueFrom(defer(task).pipe(inSlot));
}

/** Runs each task once all earlier ones that share a key with it have ended. Waits follow call order, so none is circular. */
export function locks(): <T>(keys: Iterable<string>, task: () => Promise<T>) => Promise<T> {
  const lastOf = new Map<string, Promise<void>>();
  return (keys, task) => {
    const own = [...new Set(keys)];
    const result = Promise.all(own.flatMap((key) => lastOf.get(key) ?? [])).then(task);
    const release = (): void => own.forEach((key) => lastOf.get(key) === ended && lastOf.delete(key));
    const ended = result.then(release, release);
    for (const key of own) lastOf.set(key, ended);
    return result;
  };
}

/** Callers that ask while `task` runs share its result. */
export function shared<Argument, T>(task: (argument: Argument) => Promise<T>): (argument: Argument) => Promise<T> {
  let running: Promise<T> | undefined;
  return (argument) => (running ??= task(argument).finally(() => (running = undefined)));
}

/** Waits for all, unlike `Promise.all`, and then rejects with the first failure. */
export async function allEnded(tasks: readonly Promise<unknown>[]): Promise<void> {
  for (const outcome of await Promise.allSettled(tasks)) if (outcome.status === 'rejected') throw outcome.reason;
}

/** Waits for `task`, but for no longer than `waitMs`. */
export async function waitAtMost(waitMs: number, scheduler: SchedulerLike, task: Promise<unknown>): Promise<void> {
  await firstValueFrom(race(task, timer(waitMs, scheduler)));
}

/** Runs `task` for each index below `count`, `width` at a time. After a failure it starts no more, and waits for the rest. */
export function inParallel(count: number, width: number, task: (index: number) => Promise<void>): Promise<void> {
  let next = 0;
  async function work(): Promise<void> {
    try {
      while (next < count) await task(next++);
    } finally {
      next = count;
    }
  }
  return allEnded(Array.from({ length: width }, work));
}

export function groupBy<T>(items: Iterable<T>, keyOf: (item: T) => string): [T, ...T[]][] {
  const groups = new Map<string, [T, ...T[]]>();
  for (const item of items) if (!groups.get(keyOf(item))?.push(item)) groups.set(keyOf(item), [item]);
  return [...groups.values()];
}

interface Batching<Item, Result> {
  readonly maxSize: number;
  readonly nextTurn: () => Promise<void>;
  /** When a batch may run. By default, after the earlier ones of its key, so that items keep their order. */
  readonly inTurn?: InTurn;
  /** Gives a result for each item. One that is an Error rejects its item alone. */
  readonly run: (items: [Item, ...Item[]], key: string) => Promise<(Result | Error)[]>;
}

/** Turns single calls into batches. A batch takes further items of its key until it is full, or its turn has come. */
export function inBatches<Item, Result>({
  maxSize,
  nextTurn,
  inTurn,
  run,
}: Batching<Item, Result>): (item: Item, key?: string) => Promise<Result> {
  const open = new Map<string, { items: Item[]; results: Promise<(Result | Error)[]> }>();
  const locked = locks();

  function begin(key: string, items: Item[]): Promise<(Result | Error)[]> {
    async function task(): Promise<(Result | Error)[]> {
      await nextTurn();
      if (open.get(key)?.items === items) open.delete(key);
      return run(items as [Item], key);
    }
    return inTurn ? inTurn(task) : locked([key], task);
  }

  return (item, key = '') => {
    let batch = open.get(key);
    if (!batch || batch.items.length === maxSize) {
      const items: Item[] = [];
      open.set(key, (batch = { items, results: begin(key, items) }));
    }
    const index = batch.items.push(item) - 1;
    return batch.results.then((results) => {
      const result = results[index] as Result | Error;
      if (result instanceof Error) throw result;
      return result;
    });
  };
}

export function chunksOf<T>(items: readonly T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );
}
