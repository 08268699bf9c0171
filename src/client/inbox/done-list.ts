import { Subject } from 'rxjs';
import type { Tx } from '../client-store.js';
import type { Uses } from '../core.js';

interface Done {
  /** Given when no running batch will acknowledge the work. */
  readonly relayId?: string;
  /** Joins the commit that records the work as done. */
  readonly write?: (tx: Tx) => void;
}

/**
 * Work that succeeded, until the store has recorded that. All that finishes in one turn shares a commit. If the store
 * fails, the list keeps the work from being performed again, and the next commit records it.
 */
export class DoneList {
  /** The Relay's ids of recorded work that is still to be acknowledged. */
  readonly completed$ = new Subject<readonly string[]>();
  readonly #unrecorded = new Map<number, Done>();
  #queued: Promise<void> | undefined;

  constructor(private readonly deps: Uses<'store' | 'report'>) {}

  has(seq: number): boolean {
    return this.#unrecorded.has(seq);
  }

  add(seq: number, done: Done): void {
    this.#unrecorded.set(seq, done);
    if (!this.#queued) this.commit().catch(this.deps.report);
  }

  /** Resolves once all that is on the list now is on disk. */
  commit(): Promise<void> {
    if (this.#unrecorded.size === 0) return Promise.resolve();
    return (this.#queued ??= this.deps.store.write((tx) => this.#record(tx)).catch(this.#failed));
  }

  #record(tx: Tx): void {
    const entries = [...this.#unrecorded];
    tx.inbox.finish(entries.map(([seq]) => seq));
    for (const [, { write }] of entries) write?.(tx);
    tx.afterCommit(() => {
      this.#queued = undefined;
      const relayIds = entries.flatMap(([seq, { relayId }]) => (this.#unrecorded.delete(seq) && relayId) || []);
      if (relayIds.length > 0) this.completed$.next(relayIds);
    });
  }

  readonly #failed = (error: unknown): never => {
    this.#queued = undefined;
    throw error;
  };
}
