import type { Fact } from './facts.js';
import { advance, type Wait } from './wait.js';

/** Consecutive failures of one kind of request. No pull starts while its wait runs (A5, P10). */
export interface Backoff {
  readonly failures: number;
  readonly wait?: Wait;
}

function failed({ failures }: Backoff, retryAfterMs?: number): Backoff {
  return { failures: failures + 1, wait: { step: failures + 1, retryAfterMs } };
}

/** A3, A4. An answer resets the length of the next wait, but what was lost is still owed its pull. */
export function lostAck(state: Backoff, fact: Fact): Backoff {
  if (fact.type === 'ackLost') return failed(state, fact.retryAfterMs);
  return { failures: fact.type === 'ackAnswered' ? 0 : state.failures, wait: advance('lost-ack', state.wait, fact) };
}

/** P10. */
export function failedPull(state: Backoff, fact: Fact): Backoff {
  if (fact.type === 'pullFailed') return failed(state, fact.retryAfterMs);
  return { failures: fact.type === 'pageWorked' ? 0 : state.failures, wait: advance('failed-pull', state.wait, fact) };
}
