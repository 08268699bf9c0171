import type { Observable } from 'rxjs';
import type { HookTracker, Platform } from '../../../client/platform.js';
import { systemRuntime } from '../../../core/runtime.js';
import { portable } from '../../../engine/portable/engine.js';
import { fetchRequests, webSockets } from '../../../transport/web-network.js';
import { turns } from './turns.js';

/** Each takes milliseconds to make, and the page is waiting. */
const FIRST_ONE_TIME_KEYS = 5;

export function workerPlatform(
  hookTracker: HookTracker,
  online$: Observable<unknown>,
  pageAnswered$: Observable<unknown>,
): Platform {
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
    nextTurn: turns(pageAnswered$),
    firstOneTimeKeys: FIRST_ONE_TIME_KEYS,
    network,
    hookTracker,
    online$,
  };
}
