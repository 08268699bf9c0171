import type { Observable } from 'rxjs';
import type { Runtime } from '../core/runtime.js';
import type { MailboxEvent, MailboxOptions, MailboxTransport } from './contract.js';
import type { Queues } from './queues.js';
import type { RecentIds } from './recent-ids.js';
import type { StateStore } from './state/store.js';

export type Source = 'socket' | 'pull';
export type IdsByKind = Readonly<Record<'message' | 'receipt', RecentIds>>;

/** What an engine gives to each of its pipelines. */
export interface EngineDeps extends Omit<Runtime, 'hold'> {
  readonly transport: MailboxTransport;
  readonly options: MailboxOptions;
  /**
   * The latest items whose work succeeded. An acknowledgment frame can be lost unnoticed, so those of the socket are kept
   * apart, where no number of pages pushes them out.
   */
  readonly handledIds: Readonly<Record<Source, IdsByKind>>;
  /** Handled items whose acknowledgment was lost. Any amount of other mail may come before they are offered again. */
  readonly lostAckIds: IdsByKind;
  readonly report: (event: MailboxEvent) => void;
  readonly onQueueFilled: () => void;
}

/** What the steps of one pipeline depend on. */
export interface MailboxDeps extends EngineDeps, StateStore {
  readonly queues: Queues;
  /** Ends the subscription for a reason that no retry can fix, such as a revoked device. */
  readonly stop: (reason: string) => void;
  readonly checkForSuspend: () => void;
}

/** Emits when `quiesce()` tells the running operation to start nothing more. */
export function halted({ when }: StateStore): Observable<unknown> {
  return when((state) => state.operation === 'halted');
}
