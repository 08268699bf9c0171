import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';
import { type EngineCall, type EngineResults, newOffer, type ThreadAnswer } from './engine-thread.js';
import { Gate } from './thread-gate.js';

export const THREADS = Math.min(2, availableParallelism());
/** Only a full collection frees libsignal's objects, and a small heap has short ones. */
const HEAP = { maxOldGenerationSizeMb: 128, maxYoungGenerationSizeMb: 48 };

/**
 * Runs calls on worker threads, which start when there is work and keep no process alive without it. It gives no
 * results when no thread is ready, or one ends. If one fails, as it does where a bundler has left its script behind, no
 * other is started.
 *
 * A thread stops for about 50 ms in each full collection, at a time that nobody can tell. So calls are offered to all
 * threads, and the first that is free takes them. The threads are asked first in turn, which leaves each the time to collect.
 */
export function threadPool(script: () => URL): (calls: readonly EngineCall[]) => Promise<EngineResults> {
  const unanswered = new Map<number, (results: EngineResults) => void>();
  /** The one that answered last is last. */
  const ready = new Set<Worker>();
  let [started, lastId, hasFailed] = [0, 0, false];
  let gate: Gate | undefined;

  function answer(id: number, results: EngineResults): void {
    unanswered.get(id)?.(results);
    unanswered.delete(id);
    if (unanswered.size === 0) for (const worker of ready) worker.unref();
  }

  function start(): void {
    if (!gate) process.once('exit', () => gate?.shut());
    gate ??= new Gate();
    const worker = new Worker(script(), { workerData: gate.shared, execArgv: [], resourceLimits: HEAP });
    started++;
    worker
      .on('message', (message: ThreadAnswer) => {
        ready.delete(worker);
        ready.add(worker);
        if (message !== 'ready') answer(message.id, message.results);
      })
      .on('error', () => (hasFailed = true))
      .on('exit', () => {
        started--;
        ready.delete(worker);
        for (const id of unanswered.keys()) answer(id, []);
      })
      .unref();
  }

  return (calls) => {
    try {
      if (started < THREADS && started === ready.size && !hasFailed) start();
    } catch {
      hasFailed = true;
    }
    if (ready.size === 0) return Promise.resolve([]);
    const offer = newOffer(++lastId, calls);
    for (const worker of ready) {
      worker.postMessage(offer);
      worker.ref();
    }
    return new Promise((resolve) => unanswered.set(offer.id, resolve));
  };
}
