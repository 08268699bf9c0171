import type { Wake } from './facts.js';
import type { State } from './state.js';
import { isRunning } from './wait.js';

export type Job =
  | { type: 'acknowledge'; messageIds: readonly string[] }
  | { type: 'wake'; wake: Wake }
  | { type: 'ephemerals' }
  | { type: 'pull'; cursor?: string }
  | { type: 'burst' };

/** What the lane does next, most urgent first. */
export function nextJob(state: State): Job | undefined {
  if (state.owedIds.length > 0) return { type: 'acknowledge', messageIds: state.owedIds };
  if (state.wakes[0]) return { type: 'wake', wake: state.wakes[0] };
  if (!state.listening) return undefined;
  if (state.ephemeralDepth > 0 && state.ephemeralsFirst) return { type: 'ephemerals' };
  if (isPullDue(state)) return { type: 'pull', cursor: state.chain?.cursor }; // A chain goes before the head (P8).
  if (state.queueDepth > 0) return { type: 'burst' };
  if (state.ephemeralDepth > 0) return { type: 'ephemerals' };
  return undefined;
}

export function isPullDue(state: State): boolean {
  const { lostAck, failedPull, failedWork, recovery } = state;
  if (!state.listening || isRunning(lostAck.wait) || isRunning(failedPull.wait)) return false; // A5, P10
  return (
    state.chain !== undefined ||
    state.pullRequested ||
    (state.overflow?.missed === true && state.queueDepth === 0) || // B2
    [lostAck.wait, failedPull.wait, failedWork.wait, recovery].includes('due')
  );
}
