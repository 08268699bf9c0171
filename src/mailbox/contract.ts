import type { Observable, SchedulerLike } from 'rxjs';
import type { ClientFrame, RelayFrame } from '../wire/frames.js';
import type {
  Acknowledgment,
  AcknowledgmentResult,
  MailboxMessage,
  MailboxPage,
  RelayReceipt,
} from '../wire/mailbox.js';

/** Where the socket stands. `reason` says why it is not connected. */
export interface ConnectionState {
  state: 'connecting' | 'connected' | 'reconnecting' | 'stopped';
  reason?: string;
}

/** What one socket does, already decoded. */
export type MailboxSocketEvent =
  | { readonly type: 'opened'; readonly send: (frame: ClientFrame | 'ping') => void }
  /** Frames that arrived together. */
  | { readonly type: 'received'; readonly frames: readonly (RelayFrame | 'pong')[] }
  /** `retryAfterMs` is how long a Relay that refused the handshake asked us to wait. */
  | { readonly type: 'closed'; readonly reason: string; readonly retryAfterMs?: number };

/** How a mailbox reaches its Relay. Each call is cold, and unsubscribing releases what it holds. */
export interface MailboxTransport {
  connect(): Observable<MailboxSocketEvent>;
  pull(cursor?: string): Observable<MailboxPage>;
  acknowledge(acknowledgment: Acknowledgment): Observable<AcknowledgmentResult>;
}

/** What `onEnvelope` gives to leave a message unacknowledged without calling it failed. */
export const DEFERRED: unique symbol = Symbol.for('sealstream.deferred');

/** The work of a mailbox. A callback is done when it returns, its promise resolves, or its Observable completes. */
export interface MailboxOptions {
  /** The work on one durable message. It is acknowledged if this succeeds with anything but {@link DEFERRED}. */
  onEnvelope(message: MailboxMessage): unknown;
  /** The work on a Relay receipt. A batch's receipts go before its messages. */
  onReceipt?(receipt: RelayReceipt): unknown;
  /** The work on an ephemeral message. These run one at a time, beside the other callbacks. */
  onEphemeral?(message: MailboxMessage): unknown;
  onBatchStart?(): void;
  /** Sees a batch's messages before `onEnvelope` does, to prepare them in one commit. If it fails, they all have. */
  prepareBatch?(messages: readonly MailboxMessage[]): unknown;
  /** Runs after a batch's work and before its acknowledgment. If it fails, so has all the work of the batch. */
  commitBatch?(): unknown;
  onBatchEnd?(): void;
  /** Ids of deferred messages whose work has since been done, to be acknowledged. */
  completed$?: Observable<readonly string[]>;
  scheduler?: SchedulerLike;
  /** In [0, 1). A wait is its low end plus `random()` times its range. */
  random?(): number;
}

/** A wait that is running. */
export interface MailboxWait {
  kind: 'reconnect' | 'recovery' | 'failed-work' | 'failed-pull' | 'lost-ack';
  /** Its whole length. */
  durationMs: number;
}

/** A snapshot of the mailbox pipeline. */
export interface MailboxDiagnostics {
  /** Messages and Relay receipts that wait for their batch, of at most `queueCapacity`. */
  queueDepth: number;
  queueCapacity: number;
  /** Relay receipts in the queue and in the running batch: at most 132. */
  heldReceipts: number;
  ephemeralDepth: number;
  /** Messages and receipts whose work failed, and that are to be offered again. */
  failedWork: number;
  ackInFlight: boolean;
  pullInFlight: boolean;
  waits: readonly MailboxWait[];
}

/** What a mailbox subscription reports. A later release may add types. */
export type MailboxEvent =
  | ({ type: 'connection' } & ConnectionState)
  | { type: 'diagnostics'; diagnostics: MailboxDiagnostics }
  | { type: 'batch'; source: 'socket' | 'pull'; messages: number; receipts: number }
  | { type: 'pull'; cursor?: string }
  | { type: 'ack'; via: 'socket' | 'http'; messageIds: readonly string[]; receiptIds: readonly string[] }
  | ({ type: 'wait' } & MailboxWait)
  | { type: 'fault'; kind: MailboxFaultKind; id?: string; error?: unknown };

/** A problem that the subscription survived. `id` names the message or receipt, and `error` is what was thrown. */
export type MailboxFaultKind =
  | 'work-failed'
  | 'receipt-failed'
  | 'receipt-abandoned'
  | 'ephemeral-failed'
  | 'ephemeral-dropped'
  | 'batch-failed'
  | 'hook-failed'
  | 'entry-failed'
  | 'pull-failed'
  | 'ack-lost';

/** How one pull after a wake went, in the Relay's message ids. */
export interface WakeOutcome {
  readonly pulled: number;
  readonly acknowledgedIds: readonly string[];
  /** Failed work, deferred messages and failed entries. */
  readonly failedIds: readonly string[];
  readonly retainedWork?: boolean;
  readonly interrupted: boolean;
  /** Where the next wake continues. Absent when the chain has ended. */
  readonly cursor?: string;
}

/** The mailbox as the client drives it: one for the client's whole life, with or without a socket. */
export interface MailboxEngine {
  /** Subscribe once, before any command. The engine is idle, with no timer, until one comes. */
  readonly events$: Observable<MailboxEvent>;
  /** Connects, and works until `quiesce()` or a final reason. Does nothing while it is listening already. */
  listen(): void;
  /**
   * Starts no more work or pulls, and gives up on a callback that is running. Commits and acknowledges what has
   * finished, and completes once that is sent. A wake in progress ends as interrupted. The socket stays.
   * It acts when it is called, not when it is subscribed to.
   */
  quiesce(): Observable<never>;
  /** Drops the socket, the queues, every wait and any request, and reports `stopped`. */
  disconnect(): void;
  /**
   * One page for a wake, once the running batch or request is over. Errors if the pull fails or its acknowledgment is lost.
   * `interrupted$` aborts the pull and starts no more work, but a callback that is running is waited for.
   */
  pullOnce(cursor: string | undefined, interrupted$: Observable<unknown>): Observable<WakeOutcome>;
  /** The messages in the queue, behind the running batch. */
  readonly waiting: () => readonly MailboxMessage[];
  /** Emits each time that the queue becomes full while a batch is running. `waiting()` then shows what it holds. */
  readonly queueFilled$: Observable<void>;
  /** Asks for a head pull, if it is listening. */
  requestPull(): void;
  /** Replaces the socket if the machine was suspended since its last tick. */
  checkForSuspend(): void;
}
