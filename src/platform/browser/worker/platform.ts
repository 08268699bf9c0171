import type { Observable } from 'rxjs';
import type { HookTracker, Platform } from '../../../client/platform.js';
import { systemRuntime } from '../../../core/runtime.js';
import { portable } from '../../../engine/portable/engine.js';
import { fetchRequests, webSockets } from '../../../transport/web-network.js';

/** Each takes milliseconds to make, and the page is waiting. */
const FIRST_ONE_TIME_KEYS = 5;

/** A message to oneself is the next task. A timer would wait 4 ms once it is nested. */
function turns(): Platform['nextTurn'] {
  const { port1, port2 } = new MessageChannel();
  const waiting: (() => void)[] = [];
  port1.onmessage = () => waiting.shift()?.();
  return () => new Promise((resolve) => (waiting.push(resolve), port2.postMessage(null)));
}

export function workerPlatform(hookTracker: HookTracker, online$: Observable<unknown>): Platform {
  const network = {
    origin: location.origin,
    request: fetchRequests(fetch),
    connect: webSockets(WebSocket),
    // The browser keeps its connections as it sees fit.
    release: () => undefined,
  };
  return {
    runtime: systemRuntime,
    engine: portable,
    nextTurn: turns(),
    firstOneTimeKeys: FIRST_ONE_TIME_KEYS,
    network,
    hookTracker,
    online$,
  };
}
