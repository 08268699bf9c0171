import type { AsyncSubject, BehaviorSubject } from 'rxjs';
import type { ClientFrame } from '../../wire/frames.js';
import type { MailboxWait, WakeOutcome } from '../contract.js';

/** The waits that end in a head pull. */
export type PullWaitKind = Exclude<MailboxWait['kind'], 'reconnect'>;

export interface Ids {
  readonly messageIds: readonly string[];
  readonly receiptIds: readonly string[];
}

/** What the Relay said about a page, less its contents. */
export interface PageSummary {
  /** That of the pull which returned it. */
  readonly cursor?: string;
  readonly nextCursor?: string;
  readonly retainedWork?: boolean;
  readonly full: boolean;
  readonly onlyFailedEntries: boolean;
}

/** A caller's request for one page, which waits for its turn on the lane. */
export interface Wake {
  readonly cursor?: string;
  readonly interrupted$: BehaviorSubject<boolean>;
  /** Completes with no value if the wake ends before it has a page to tell of. */
  readonly outcome$: AsyncSubject<WakeOutcome>;
}

/** All that can happen to a mailbox, in ids and counts. `at` is on the monotonic clock. */
export type Fact =
  // Commands
  | { type: 'listened' }
  | { type: 'quiesced' }
  | { type: 'stopped' }
  | { type: 'pullRequested' }
  | { type: 'wakeRequested'; wake: Wake }
  | { type: 'wakeLeftLine'; wake: Wake }
  // The socket, and its queues
  | { type: 'socketOpened'; send: (frame: ClientFrame) => void }
  | { type: 'socketLost' }
  | { type: 'queueChanged'; depth: number; receipts: number }
  | { type: 'ephemeralsChanged'; depth: number }
  | { type: 'framesDropped'; receipts: number }
  // The lane
  | { type: 'jobStarted' }
  | { type: 'jobEnded' }
  | { type: 'batchStarted'; receipts: number }
  /** `cleared` is what succeeded or was deferred. */
  | { type: 'batchWorked'; cleared: Ids; failed: Ids; at: number }
  | { type: 'deferredCompleted'; messageIds: readonly string[]; acknowledged: boolean }
  | { type: 'owedTaken' }
  | { type: 'requestChanged'; request?: 'pull' | 'ack' }
  | { type: 'pullStarted'; cursor?: string; at: number }
  | { type: 'pullFailed'; retryAfterMs?: number }
  | { type: 'pageWorked'; page: PageSummary }
  | { type: 'pageAcknowledged'; page: PageSummary; removedWork: boolean }
  | { type: 'ackAnswered' }
  | { type: 'ackLost'; retryAfterMs?: number }
  // Timers
  | { type: 'timerChanged'; kind: MailboxWait['kind']; durationMs?: number }
  | { type: 'waitElapsed'; kind: PullWaitKind };
