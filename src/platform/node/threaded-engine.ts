import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';
import { chunksOf } from '../../client/concurrency.js';
import type { Engine } from '../../engine/engine.js';
import { callEngine, type EngineCall, type EngineResults } from './engine-thread.js';
import { Gate } from './thread-gate.js';

const THREADS = Math.min(2, availableParallelism());
/** Fewer messages are done sooner on this thread. */
const FEWEST_MESSAGES = 16;
/** Only a full collection frees libsignal's objects, and a small heap has short ones. */
const HEAP = { maxOldGenerationSizeMb: 128, maxYoungGenerationSizeMb: 48 };

interface Thread {
  readonly worker: Worker;
  isReady: boolean;
  /** One for each list of calls that it has not answered yet, oldest first. */
  readonly unanswered: ((results: EngineResults) => void)[];
}

/**
 * Runs calls on worker threads, which start when there is work and keep no process alive without it. It gives no
 * results when no thread is ready, or the thread ends. If one fails, as it does where a bundler has left its script
 * behind, no other is started.
 */
function threadPool(script: () => URL): (calls: readonly EngineCall[]) => Promise<EngineResults> {
  const threads = new Set<Thread>();
  let gate: Gate | undefined;
  let hasFailed = false;

  function start(): void {
    if (!gate) process.once('exit', () => gate?.shut());
    gate ??= new Gate();
    const worker = new Worker(script(), { workerData: gate.shared, execArgv: [], resourceLimits: HEAP });
    const thread: Thread = { worker, isReady: false, unanswered: [] };
    threads.add(thread);
    worker
      .on('message', (results: EngineResults) => {
        thread.isReady = true;
        thread.unanswered.shift()?.(results);
        if (thread.unanswered.length === 0) worker.unref();
      })
      .on('error', () => (hasFailed = true))
      .on('exit', () => {
        threads.delete(thread);
        for (const answer of thread.unanswered) answer([]);
      })
      .unref();
  }

  return (calls) => {
    const byLoad = [...threads].sort((a, b) => a.unanswered.length - b.unanswered.length);
    try {
      if (byLoad[0]?.unanswered.length !== 0 && threads.size < THREADS && !hasFailed) start();
    } catch {
      hasFailed = true;
    }
    const thread = byLoad.find(({ isReady }) => isReady);
    return new Promise((resolve) => {
      if (!thread) return resolve([]);
      thread.worker.postMessage(calls);
      thread.worker.ref();
      thread.unanswered.push(resolve);
    });
  };
}

/**
 * `engine`, with its batches on other threads. The calls of one tick travel together, so that a backlog from many
 * senders counts as one batch. An engine keeps no state, so whatever a thread leaves undone is simply done here.
 */
export function threadedEngine(engine: Engine, script: () => URL): Engine {
  const onThread = threadPool(script);
  let open: { calls: EngineCall[]; messages: number; results: Promise<EngineResults> } | undefined;

  function gather(): NonNullable<typeof open> {
    const results = Promise.resolve().then(() => {
      if (open === gathered) open = undefined;
      return gathered.messages >= FEWEST_MESSAGES ? onThread(gathered.calls) : [];
    });
    const gathered: NonNullable<typeof open> = { calls: [], messages: 0, results };
    return gathered;
  }

  async function call<Name extends EngineCall['name']>(
    name: Name,
    messages: number,
    ...args: Parameters<Engine[Name]>
  ): Promise<Awaited<ReturnType<Engine[Name]>>> {
    const batch = open && open.messages < FEWEST_MESSAGES ? open : (open = gather());
    const index = batch.calls.push({ name, args }) - 1;
    batch.messages += messages;
    const result = (await batch.results)[index] ?? (await callEngine(engine, { name, args }));
    return result as Awaited<ReturnType<Engine[Name]>>;
  }

  /** Sealing and unsealing need no session, so the threads share a batch. */
  async function inShares<T, R>(
    items: readonly T[],
    run: (share: readonly T[]) => Promise<readonly R[]>,
  ): Promise<R[]> {
    const size = Math.max(FEWEST_MESSAGES, Math.ceil(items.length / THREADS));
    return (await Promise.all(chunksOf(items, size).map(run))).flat();
  }

  return {
    ...engine,
    encrypt: (session, key, plaintexts, now) => call('encrypt', plaintexts.length, session, key, plaintexts, now),
    decrypt: (session, ciphertexts, preKeys) => call('decrypt', ciphertexts.length, session, ciphertexts, preKeys),
    seal: (local, certificate, key, contents) =>
      inShares(contents, (share) => call('seal', share.length, local, certificate, key, share)),
    unseal: (local, envelopes) => inShares(envelopes, (share) => call('unseal', share.length, local, share)),
  };
}
