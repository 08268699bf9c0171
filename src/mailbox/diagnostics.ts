import type { MailboxDiagnostics, MailboxWait } from './contract.js';
import { QUEUE_CAPACITY } from './limits.js';
import { failedCount } from './state/failed-work.js';
import type { State } from './state/state.js';

export function diagnose(state: State): MailboxDiagnostics {
  return {
    queueDepth: state.queueDepth,
    queueCapacity: QUEUE_CAPACITY,
    heldReceipts: state.heldReceipts,
    ephemeralDepth: state.ephemeralDepth,
    failedWork: failedCount(state.failedWork),
    ackInFlight: state.request === 'ack',
    pullInFlight: state.request === 'pull',
    waits: Object.entries(state.timers)
      .filter(([, durationMs]) => durationMs !== undefined)
      .map(([kind, durationMs]) => ({ kind: kind as MailboxWait['kind'], durationMs })),
  };
}
