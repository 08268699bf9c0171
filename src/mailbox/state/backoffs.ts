import type { Fact } from './facts.js';
import { advance, type Wait } from './wait.js';

/** Consecutive failures of one kind of request. No pull starts while its wait runs. */
export interface Backoff {
  readonly failures: number;
  readonly wait?: Wait;
}

function failed({ failures }: Backoff, retryAfterMs?: number): Backoff {
  return { failures: failures + 1, wait: { step: failures + 1, retryAfterMs } };
}

/** An answered acknowledgment resets the next wait's length. It cancels no wait: an earlier loss still needs its pull. */
export function lostAck(state: Backoff, fact: Fact): Backoff {
  if (fact.type === 'ackLost') return failed(state, fact.retryAfterMs);
  return { failures: fact.type === 'ackAnswered' ? 0 : state.failures, wait: advance('lost-ack', state.wait, fact) };
}

/** A failed pull backs off, until one succeeds. */
export function failedPull(state: Backoff, fact: Fact): Backoff {
  if (fact.type === 'pullFailed') return failed(state, fact.retryAfterMs);
  return { failures: fact.type === 'pageWorked' ? 0 : state.failures, wait: advance('failed-pull', state.wait, fact) };
}
