import { AsyncLocalStorage } from 'node:async_hooks';
import type { HookTracker, RunningHook } from '../../client/platform.js';

const running = new AsyncLocalStorage<RunningHook>();
let hooks = 0;
let isChecking = false;

/** Tracking slows every promise of the process, so it is switched off in a turn that finds no hook running. */
function stopTrackingSoon(): void {
  if (isChecking) return;
  isChecking = true;
  setImmediate(() => {
    isChecking = false;
    if (hooks === 0) running.disable();
  });
}

/** Follows a hook through its awaits and timers. */
export const asyncHookTracker: HookTracker = {
  began: () => void hooks++,
  within: (hook, code) => running.run(hook, code),
  ended: () => void (--hooks === 0 && stopTrackingSoon()),
  current: () => running.getStore(),
};
