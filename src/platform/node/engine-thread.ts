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

const IDLE_LIFETIME_MS = 30 * SECOND_MS;

export function callEngine(engine: Engine, { name, args }: EngineCall): Promise<unknown> {
  return (engine[name] as (...given: readonly unknown[]) => Promise<unknown>)(...args);
}

/** The life of a thread: it says that it is ready, and answers each list of calls in order, until none has come for a while. */
export function serveEngine(engine: Engine, parent: MessagePort, gate: Gate): void {
  const idle = setTimeout(() => parent.close(), IDLE_LIFETIME_MS);
  let last = Promise.resolve();

  async function answer(calls: readonly EngineCall[]): Promise<void> {
    const results: unknown[] = [];
    for (const call of calls)
      await gate.inside(async () => void results.push(await callEngine(engine, call).catch(() => undefined)));
    parent.postMessage(results satisfies EngineResults);
  }

  parent.on('message', (calls: readonly EngineCall[]) => {
    idle.refresh();
    last = last.then(() => answer(calls));
  });
  parent.postMessage('ready');
}
