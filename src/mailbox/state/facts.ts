import type { AsyncSubject, BehaviorSubject } from 'rxjs';
import type { ClientFrame } from '../../wire/frames.js';
import type { MailboxWait, WakeOutcome } from '../contract.js';

/** The waits that end in a head pull. */
export type PullWaitKind = Exclude<MailboxWait['kind'], 'reconnect'>;

export interface Ids {
  readonly messageIds: readonly string[];
  readonly receiptIds: readonly string[];
}

export const NO_IDS: Ids = { messageIds: [], receiptIds: [] };

/** What the Relay said about a page, without its contents. */
export interface PageSummary {
  /** The cursor of the pull that returned it. */
  readonly cursor?: string;
  readonly nextCursor?: string;
  readonly retainedWork?: boolean;
  /** How many messages it names, failed entries included. */
  readonly listed: number;
  readonly full: boolean;
  readonly onlyFailedEntries: boolean;
}

/** A caller's request for one page, after a push wake. */
export interface WakeRequest {
  readonly cursor?: string;
  readonly interrupted$: BehaviorSubject<boolean>;
  /** Completes with no value if the wake ends before it has a page. */
  readonly outcome$: AsyncSubject<WakeOutcome>;
}

/** All that can happen to a mailbox, in ids and counts. `at` is on the monotonic clock. */
export type Fact =
  // Commands
  | { type: 'listened' }
  | { type: 'quiesced' }
  | { type: 'stopped' }
  | { type: 'pullRequested' }
  | { type: 'wakeRequested'; wake: WakeRequest }
  | { type: 'wakeDequeued'; wake: WakeRequest }
  // The socket, and its queues
  | { type: 'socketOpened'; send: (frame: ClientFrame) => void }
  | { type: 'socketLost' }
  | { type: 'queueChanged'; depth: number; heldReceipts: number }
  | { type: 'ephemeralsChanged'; depth: number }
  | { type: 'framesDropped'; receipts: number }
  // Operations
  | { type: 'operationStarted' }
  | { type: 'operationEnded' }
  /** `cleared` is what succeeded or was deferred. */
  | { type: 'batchWorked'; cleared: Ids; failed: Ids; at: number }
  | { type: 'deferredCompleted'; messageIds: readonly string[]; acknowledged: boolean }
  | { type: 'pendingAcksTaken' }
  | { type: 'requestChanged'; request?: 'pull' | 'ack' }
  /** `interruptsChain` is true of a failed-work pull in the middle of a chain. */
  | { type: 'pullStarted'; cursor?: string; interruptsChain: boolean; at: number }
  | { type: 'pullFailed'; retryAfterMs?: number }
  | { type: 'pageWorked'; page: PageSummary }
  | { type: 'pageAcknowledged'; page: PageSummary; removedWork: boolean; acknowledgedMessages: number }
  | { type: 'ackAnswered' }
  | { type: 'ackLost'; retryAfterMs?: number }
  // Timers
  | { type: 'timerChanged'; kind: MailboxWait['kind']; durationMs?: number }
  | { type: 'waitElapsed'; kind: PullWaitKind };
