import type { Core } from '../core.js';
import type { Inbox } from '../inbox/inbox.js';
import type { Lookups } from '../outbox/deps.js';
import type { Outbox } from '../outbox/outbox.js';

/** What a feature can ask for. */
export interface Parts extends Core {
  readonly inbox: Inbox;
  readonly outbox: Outbox;
  readonly lookups: Lookups;
  /** Starts the outbox of a stopped client, or throws if the client cannot send. */
  readonly readyToSend: () => void;
}

export type Needs<Part extends keyof Parts> = Pick<Parts, Part>;
