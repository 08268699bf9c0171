import { BehaviorSubject, type Observable } from 'rxjs';
import { asSealstreamError, hasCode, SealstreamError, withDetails } from '../core/errors.js';
import type { ConnectionState, MailboxDiagnostics, MailboxEvent } from '../mailbox/contract.js';
import { QUEUE_CAPACITY } from '../mailbox/limits.js';
import type { Uses } from './core.js';

const IDLE: MailboxDiagnostics = {
  queueDepth: 0,
  queueCapacity: QUEUE_CAPACITY,
  heldReceipts: 0,
  ephemeralDepth: 0,
  failedWork: 0,
  ackInFlight: false,
  pullInFlight: false,
  waits: [],
};

function faultOf({ kind, id, error }: MailboxEvent & { type: 'fault' }): SealstreamError | undefined {
  switch (kind) {
    // The inbox reports failed work itself, under the id that the app knows.
    case 'work-failed':
      return undefined;
    case 'entry-failed':
      return new SealstreamError('MESSAGE_UNREADABLE', 'The Relay holds a message that it cannot serve', {
        messageId: id,
        retryable: true,
      });
    case 'ephemeral-dropped':
      return new SealstreamError(
        'EPHEMERAL_DROPPED',
        'Ephemeral messages came faster than they were handled, and one was dropped',
      );
    case 'receipt-abandoned':
      return new SealstreamError(
        'HANDLER_FAILED',
        'onReceipt failed ten times on a Relay receipt, which is now given up',
        { cause: error },
      );
    // Being offline, or suspended, is for connection$ to tell.
    case 'pull-failed':
    case 'ack-lost':
      return hasCode(error, 'RELAY_UNREACHABLE', 'ACCOUNT_SUSPENDED') ? undefined : asSealstreamError(error);
    default:
      return withDetails(asSealstreamError(error), { messageId: id });
  }
}

export interface MailboxStatus {
  readonly connection$: BehaviorSubject<ConnectionState>;
  readonly diagnostics$: BehaviorSubject<MailboxDiagnostics>;
}

/** Runs the mailbox, and splits its events into state and faults. Both streams complete when `events$` does. */
export function watchMailbox({ report }: Uses<'report'>, events$: Observable<MailboxEvent>): MailboxStatus {
  const connection$ = new BehaviorSubject<ConnectionState>({ state: 'stopped' });
  const diagnostics$ = new BehaviorSubject(IDLE);
  events$.subscribe({
    next(event) {
      if (event.type === 'diagnostics') diagnostics$.next(event.diagnostics);
      if (event.type === 'connection') {
        const { state, reason } = event;
        // A later stop() must not hide why the connection ended.
        const isRepeat = state === 'stopped' && reason === undefined && connection$.value.state === 'stopped';
        if (!isRepeat) connection$.next(reason === undefined ? { state } : { state, reason });
      }
      const fault = event.type === 'fault' && faultOf(event);
      if (fault) report(fault);
    },
    complete() {
      connection$.complete();
      diagnostics$.complete();
    },
  });
  return { connection$, diagnostics$ };
}
