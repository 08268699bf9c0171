import { chunksOf } from '../../client/concurrency.js';
import type { Engine } from '../../engine/engine.js';
import { callEngine, type EngineCall, type EngineResults } from './engine-thread.js';
import { threadPool, THREADS } from './thread-pool.js';

/** Fewer messages are done sooner on this thread. */
const FEWEST_MESSAGES = 16;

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
