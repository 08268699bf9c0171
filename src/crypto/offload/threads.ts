import { on } from 'node:events';
import { availableParallelism } from 'node:os';
import { isMainThread, MessageChannel, Worker } from 'node:worker_threads';
import { Gate } from './gate.js';
import type { Order } from './serve.js';
import type { Offload } from './tasks.js';

export const THREADS = Math.min(2, availableParallelism());
/** Less is done sooner where it is. */
const FEWEST_ITEMS = 16;
const TASKS_PER_THREAD = 2;
/** Only a full collection frees libsignal's objects, and a small heap has short ones. */
const HEAP = { maxOldGenerationSizeMb: 128, maxYoungGenerationSizeMb: 48 };

interface Thread {
  readonly worker: Worker;
  isReady: boolean;
  tasks: number;
}

async function* flattened<T>(events: AsyncIterable<unknown[]> | []): AsyncGenerator<T, void> {
  for await (const [some] of events) for (const result of some as T[]) yield result;
}

/**
 * Runs tasks on worker threads, which start when there is work and keep no process alive without it. If one fails, as
 * it does where a bundler has left its script behind, no other is started.
 */
export function threadPool(script: () => URL): Offload {
  const threads = new Set<Thread>();
  let gate: Gate | undefined;
  let hasFailed = false;

  function start(): void {
    try {
      if (!gate) process.once('exit', () => gate?.shut());
      gate ??= new Gate();
      const worker = new Worker(script(), { workerData: gate.shared, execArgv: [], resourceLimits: HEAP });
      const thread = { worker, isReady: false, tasks: 0 };
      threads.add(thread);
      worker
        .once('message', () => (thread.isReady = true))
        .on('error', () => (hasFailed = true))
        .on('exit', () => threads.delete(thread))
        .unref();
    } catch {
      hasFailed = true;
    }
  }

  function leastBusy(): Thread | undefined {
    const byLoad = [...threads].sort((a, b) => a.tasks - b.tasks);
    if (byLoad[0]?.tasks !== 0 && threads.size < THREADS && !hasFailed) start();
    return byLoad.find(({ isReady, tasks }) => isReady && tasks < TASKS_PER_THREAD);
  }

  return (name, self, input) => {
    const thread = input.items.length >= FEWEST_ITEMS && leastBusy();
    if (!thread) return flattened([]);
    const { port1: results, port2: port } = new MessageChannel();
    thread.tasks++;
    results.once('close', () => thread.tasks--);
    thread.worker.postMessage({ name, self, input, port } satisfies Order, [port]);
    return flattened(on(results, 'message', { close: ['close'] }));
  };
}

/** Shared by all the clients of a process. One that lives in a worker gets none: `terminate()` would shut no gate. */
export const onThreads = isMainThread ? threadPool(() => new URL(import.meta.resolve('#crypto-thread'))) : undefined;
