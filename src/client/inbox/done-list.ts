import { Subject } from 'rxjs';
import type { Context } from '../context.js';

/**
 * Work that succeeded, until the store has recorded that. All that finishes in one turn shares a commit. If the store
 * fails, the list keeps the work from being handed off again, and the next commit records it.
 */
export class DoneList {
  /** The Relay's ids of recorded work that no running batch will acknowledge. */
  readonly completed$ = new Subject<readonly string[]>();
  readonly #unrecorded = new Map<number, string | undefined>();
  #queued: Promise<void> | undefined;

  constructor(private readonly context: Context) {}

  has(seq: number): boolean {
    return this.#unrecorded.has(seq);
  }

  add(seq: number, relayId?: string): void {
    this.#unrecorded.set(seq, relayId);
    if (!this.#queued) this.commit().catch(this.context.report);
  }

  /** Resolves once all that is on the list now is on disk. */
  commit(): Promise<void> {
    if (this.#unrecorded.size === 0) return Promise.resolve();
    const queued = (this.#queued ??= this.context.transact((tx) => {
      this.#queued = undefined;
      const entries = [...this.#unrecorded];
      tx.inbox.finish(entries.map(([seq]) => seq));
      tx.afterCommit(() => {
        const relayIds = entries.flatMap(([seq, relayId]) => (this.#unrecorded.delete(seq) && relayId) || []);
        if (relayIds.length > 0) this.completed$.next(relayIds);
      });
    }));
    return queued.catch((error: unknown) => {
      if (this.#queued === queued) this.#queued = undefined;
      throw error;
    });
  }
}
