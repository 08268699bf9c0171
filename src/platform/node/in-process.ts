import { setImmediate } from 'node:timers/promises';
import { NEVER } from 'rxjs';
import type { Platform } from '../../client/platform.js';
import { libsignal } from '../../engine/libsignal/libsignal.js';
import { asyncHookTracker } from './hook-tracker.js';

/** Node's platform with no threads, short of a clock and a network. The virtual world brings its own. */
export const inProcess: Omit<Platform, 'runtime' | 'network'> = {
  engine: libsignal,
  hookTracker: asyncHookTracker,
  nextTurn: () => setImmediate(),
  online$: NEVER,
};
