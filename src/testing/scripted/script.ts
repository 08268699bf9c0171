import type { Observable } from 'rxjs';
import type { MailboxEvent, MailboxOptions, MailboxTransport } from '../../mailbox/contract.js';
import type {
  Acknowledgment,
  AcknowledgmentResult,
  MailboxMessage,
  MailboxPage,
  RelayReceipt,
} from '../../wire/mailbox.js';
import type { Duration } from '../duration.js';
import type { Timeline } from '../marbles.js';

/** What the Relay does on a socket. A list, like a group in marbles, arrives as one burst. */
export type ScriptedFrame =
  | MailboxMessage
  | RelayReceipt
  | { readonly ephemeral: MailboxMessage }
  /** Any text, or a binary frame. */
  | { readonly raw: string | Uint8Array }
  | { readonly close: number }
  | readonly ScriptedFrame[];

/** The life of one socket. */
export interface ScriptedSocket {
  /** How long the handshake takes, or `'never'`. Default 0. */
  opens?: Duration;
  /** The handshake fails then, with this HTTP status or with none. */
  refused?: boolean | number;
  /** Counted from the opening. `|` closes with 1001 and `#` with 1006. */
  frames?: string | Timeline<ScriptedFrame>;
  /** How many pings are answered. Default: all. */
  pongs?: number;
}

/** A response, spelled out. A `body` that is not text is sent as JSON; an error status has a fitting one by default. */
export interface ScriptedResponse {
  status?: number;
  body?: unknown;
  /** The error code of that default body. */
  code?: string;
  /** The `Retry-After` header. */
  retryAfter?: number | string;
}

/**
 * How one request ends. Other text is a marble with one event: `'5s p'` gives the value `p` after 5 s, `'5s |'` is
 * answered then, and `'5s #'` is lost then.
 */
export type ScriptedAnswer =
  | 'answered'
  | 'request-lost'
  | 'response-lost'
  | 'hung'
  | (string & {})
  | MailboxPage
  | AcknowledgmentResult
  | ScriptedResponse;

/** A list gives one entry to each attempt, and then leaves the default. One value serves every attempt. */
export type PerAttempt<T, Request = undefined> = T | readonly T[] | ((request: Request, index: number) => T);

/** What a scripted Relay does. Whatever is left out, it does as a healthy Relay would, and at once. */
export interface RelayScript {
  /** Text is `'refused'`, `'hung'` (it never opens), or the socket's `frames`. Nothing is replayed unless scripted. */
  sockets?: PerAttempt<string | ScriptedSocket>;
  /** By default, a page of the mail that was stored or offered, and is not acknowledged yet. */
  pulls?: PerAttempt<ScriptedAnswer, { readonly cursor?: string }>;
  acks?: PerAttempt<ScriptedAnswer, Acknowledgment>;
  lookups?: PerAttempt<ScriptedAnswer>;
  /** What the letters of the marbles stand for. On a socket, any other letter is a message, or a receipt if capital. */
  values?: Record<string, ScriptedFrame | ScriptedAnswer>;
  /** Mail that is in the mailbox from the start. */
  stored?: readonly (MailboxMessage | RelayReceipt)[];
  getToken?: () => string | Promise<string>;
}

/** The first word of a line of {@link ScriptedRelay.watch}. */
export type Activity =
  | 'lookup'
  | 'pull'
  | 'ack'
  | 'abort'
  | 'connect'
  | 'open'
  | 'frame'
  | 'close'
  | 'drop'
  | 'ping'
  | 'socket-ack'
  | 'socket-ack-receipts'
  | 'accept'
  | 'work'
  | 'receipt'
  | 'ephemeral'
  | 'batch-start'
  | 'batch-end';

/** A Relay that follows a script, behind the real transport. */
export interface ScriptedRelay {
  /** For `subscribeMailbox`. */
  readonly transport: MailboxTransport;
  /**
   * Runs `subscribeMailbox` on this Relay in virtual time, as soon as the test yields, until it ends or the marbles
   * say so. Gives the subscription's events. A callback that is left out succeeds at once.
   */
  readonly subscribe: (options?: Partial<MailboxOptions>, subscriptionMarbles?: string) => Observable<MailboxEvent>;
  /** What happens from now on, as lines such as `pull c1` or `ack a b`. With no argument, everything. */
  readonly watch: (...activities: Activity[]) => Observable<string>;
  /** The ids of the mail that is not acknowledged. */
  readonly stored: () => string[];
}
