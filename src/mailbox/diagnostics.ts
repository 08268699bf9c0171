import { distinctUntilChanged, map, type OperatorFunction } from 'rxjs';
import type { MailboxDiagnostics, MailboxWait } from './contract.js';
import { QUEUE_CAPACITY } from './limits.js';
import { failedCount } from './state/failed-work.js';
import type { State } from './state/state.js';

const waitsOf = ({ timers }: State): MailboxWait[] =>
  Object.entries(timers)
    .filter(([, durationMs]) => durationMs !== undefined)
    .map(([kind, durationMs]) => ({ kind: kind as MailboxWait['kind'], durationMs }));

const looksSame = (a: State, b: State): boolean =>
  a.queueDepth === b.queueDepth &&
  a.heldReceipts === b.heldReceipts &&
  a.ephemeralDepth === b.ephemeralDepth &&
  a.request === b.request &&
  failedCount(a.failedWork) === failedCount(b.failedWork) &&
  (a.timers === b.timers || JSON.stringify(waitsOf(a)) === JSON.stringify(waitsOf(b)));

/** A snapshot for each state that changes what it shows. */
export const diagnose: OperatorFunction<State, MailboxDiagnostics> = (states$) =>
  states$.pipe(
    distinctUntilChanged(looksSame),
    map((state) => ({
      queueDepth: state.queueDepth,
      queueCapacity: QUEUE_CAPACITY,
      heldReceipts: state.heldReceipts,
      ephemeralDepth: state.ephemeralDepth,
      failedWork: failedCount(state.failedWork),
      ackInFlight: state.request === 'ack',
      pullInFlight: state.request === 'pull',
      waits: waitsOf(state),
    })),
  );
