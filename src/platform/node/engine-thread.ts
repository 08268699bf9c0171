import type { MessagePort } from 'node:worker_threads';
import { SECOND_MS } from '../../core/durations.js';
import type { Engine } from '../../engine/engine.js';
import type { Gate } from './thread-gate.js';

/** A call of one of the engine's functions that take a batch. */
export interface EngineCall {
  readonly name: 'encrypt' | 'decrypt' | 'seal' | 'unseal';
  readonly args: readonly unknown[];
}

/** A result for each call, in order. One that failed has none. */
export type EngineResults = readonly unknown[];

/** Calls that every thread is sent, and that only one of them makes. */
interface Offer {
  readonly id: number;
  readonly calls: readonly EngineCall[];
  readonly isTaken: Int32Array;
}

export type ThreadAnswer = 'ready' | { readonly id: number; readonly results: EngineResults };

const IDLE_LIFETIME_MS = 30 * SECOND_MS;

export function newOffer(id: number, calls: readonly EngineCall[]): Offer {
  return { id, calls, isTaken: new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT)) };
}

export function callEngine(engine: Engine, { name, args }: EngineCall): Promise<unknown> {
  return (engine[name] as (...given: readonly unknown[]) => Promise<unknown>)(...args);
}

/** The life of a thread: it says that it is ready, and takes one offer after another, until none has come for a while. */
export function serveEngine(engine: Engine, parent: MessagePort, gate: Gate): void {
  const idle = setTimeout(() => parent.close(), IDLE_LIFETIME_MS);
  let last = Promise.resolve();

  async function take({ id, calls, isTaken }: Offer): Promise<void> {
    if (Atomics.exchange(isTaken, 0, 1) === 1) return;
    const results: unknown[] = [];
    for (const call of calls)
      await gate.inside(async () => void results.push(await callEngine(engine, call).catch(() => undefined)));
    parent.postMessage({ id, results } satisfies ThreadAnswer);
  }

  parent.on('message', (offer: Offer) => {
    idle.refresh();
    last = last.then(() => take(offer));
  });
  parent.postMessage('ready' satisfies ThreadAnswer);
}
