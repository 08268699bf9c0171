import type { Observable } from 'rxjs';
import type { Runtime } from '../core/runtime.js';
import type { MailboxEvent, MailboxOptions, MailboxTransport } from './contract.js';
import type { RecentIds } from './recent-ids.js';
import type { Store } from './state/store.js';

/** What the parts of one mailbox share. */
export interface Context extends Store, Omit<Runtime, 'hold'> {
  readonly transport: MailboxTransport;
  readonly options: MailboxOptions;
  /** Whose work has succeeded, so that a replay is only acknowledged (A6). */
  readonly handled: Readonly<Record<'message' | 'receipt', RecentIds>>;
  readonly report: (event: MailboxEvent) => void;
  readonly onQueueFilled: () => void;
  /** Ends the subscription for a reason that no retry can mend (C7). */
  readonly stop: (reason: string) => void;
  readonly checkForSuspend: () => void;
}

/** Emits once the running job is to start nothing more. */
export function halted({ when }: Context): Observable<unknown> {
  return when((state) => state.job === 'halted');
}
