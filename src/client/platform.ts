import type { Observable } from 'rxjs';
import type { Runtime } from '../core/runtime.js';
import type { Engine } from '../engine/engine.js';
import type { Network } from '../transport/network.js';

/** A hook that is running. A command looks at it to see whether it would wait for its own caller. */
export interface RunningHook {
  readonly owner: object;
  /** The outbox queue that waits for it. */
  readonly queue?: string;
  isOver: boolean;
}

/** Tells which hook, if any, the current code was called from. */
export interface HookTracker {
  began(): void;
  within<T>(hook: RunningHook, code: () => T): T;
  ended(): void;
  current(): RunningHook | undefined;
}

/** All that a client takes from the place where it runs. The store comes with the options. */
export interface Platform {
  readonly runtime: Runtime;
  readonly network: Network;
  readonly engine: Engine;
  readonly hookTracker: HookTracker;
  /** Resolves in the next turn of the event loop. */
  readonly nextTurn: () => Promise<void>;
  /** Emits when the machine says that its network is back. */
  readonly online$: Observable<unknown>;
  /** How many one-time prekeys to keep on the Relay, up to the default of 100. Tests save time with fewer. */
  readonly oneTimeKeys?: number;
}
