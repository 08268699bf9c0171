import { setImmediate } from 'node:timers/promises';
import { isMainThread } from 'node:worker_threads';
import { NEVER } from 'rxjs';
import type { Platform } from '../../client/platform.js';
import { systemRuntime } from '../../core/runtime.js';
import { libsignal } from '../../engine/libsignal/libsignal.js';
import { asyncHookTracker } from './hook-tracker.js';
import { nodeNetwork } from './network.js';
import { threadedEngine } from './threaded-engine.js';

/** All the clients of a process share the threads. One in a worker gets none: `terminate()` could end them inside libsignal. */
const engine = isMainThread
  ? threadedEngine(libsignal, () => new URL(import.meta.resolve('#crypto-thread')))
  : libsignal;

/** For one client. */
export function nodePlatform(): Platform {
  return {
    runtime: systemRuntime,
    network: nodeNetwork(),
    engine,
    hookTracker: asyncHookTracker,
    nextTurn: () => setImmediate(),
    online$: NEVER,
  };
}
