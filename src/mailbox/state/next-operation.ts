import type { WakeRequest } from './facts.js';
import type { State } from './state.js';
import { isRunning } from './wait.js';

/** A piece of durable work with its requests. The mailbox runs one at a time. */
export type Operation =
  | { type: 'acknowledge'; messageIds: readonly string[] }
  | { type: 'wake'; wake: WakeRequest }
  | { type: 'pull'; cursor?: string }
  | { type: 'burst' };

/** What the mailbox does next, most urgent first. */
export function nextOperation(state: State): Operation | undefined {
  if (isAckDue(state)) return { type: 'acknowledge', messageIds: state.pendingAckIds };
  if (state.wakes[0]) return { type: 'wake', wake: state.wakes[0] };
  if (!state.listening) return undefined;
  if (isPullDue(state)) return { type: 'pull', cursor: nextCursor(state) };
  if (state.queueDepth > 0) return { type: 'burst' };
  return undefined;
}

/** After a lost acknowledgment these wait for its head pull, or an outage would cost a request for each message. */
function isAckDue({ pendingAckIds, listening, lostAck }: State): boolean {
  return pendingAckIds.length > 0 && !(listening && lostAck.wait);
}

export function isPullDue(state: State): boolean {
  const { lostAck, failedPull, failedWork, recovery } = state;
  // While requests fail, every other reason to pull waits for their backoff.
  if (!state.listening || isRunning(lostAck.wait) || isRunning(failedPull.wait)) return false;
  return (
    state.chain !== undefined ||
    state.pullRequested ||
    (state.overflow?.missed === true && state.queueDepth === 0) ||
    [lostAck.wait, failedPull.wait, failedWork.wait, recovery].includes('due')
  );
}

/** A chain goes before a head pull, unless that pull retries failed work and the chain is past any failed entries. */
function nextCursor({ chain, failedWork }: State): string | undefined {
  return failedWork.wait === 'due' && !chain?.afterFailedEntries ? undefined : chain?.cursor;
}
