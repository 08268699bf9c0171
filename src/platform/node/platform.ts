import { isMainThread } from 'node:worker_threads';
import type { Platform } from '../../client/platform.js';
import { systemRuntime } from '../../core/runtime.js';
import { libsignal } from '../../engine/libsignal/libsignal.js';
import type { RouteOptions } from './dialer.js';
import { inProcess } from './in-process.js';
import { nodeNetwork } from './network.js';
import { threadedEngine } from './threaded-engine.js';

/** All the clients of a process share the threads. One in a worker gets none: `terminate()` could end them inside libsignal. */
const threaded = isMainThread
  ? threadedEngine(libsignal, () => new URL(import.meta.resolve('#crypto-thread')))
  : libsignal;

/** For one client. It is not told when the network is back: Node has no such event. */
export function nodePlatform(options?: RouteOptions): Platform {
  return { ...inProcess, engine: threaded, runtime: systemRuntime, network: nodeNetwork(options) };
}
