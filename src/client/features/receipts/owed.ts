import type { OwedReceipt } from '../../../store/owed-receipts.js';
import type { Tx } from '../../client-store.js';
import type { Uses } from '../../core.js';

/** How many rejoin their batches at once. */
const RECEIPTS_PER_READ = 10_000;

/** The receipts that the store holds as owed, and which of them this process is seeing to. */
export class OwedReceipts {
  /** In a batch, or under way. */
  readonly #taken = new Set<number>();
  /** Those whose retries `stop()` cancelled although the Relay could be reached. A restart does not bring them back. */
  #setAside = new Set<number>();
  #lastId: number;
  #hasMore = false;

  constructor(private readonly deps: Uses<'store' | 'report'>) {
    this.#lastId = deps.store.read().owedReceipts.lastId();
  }

  /** The caller stores it. */
  create(receipt: Omit<OwedReceipt, 'id'>): OwedReceipt {
    this.#taken.add(++this.#lastId);
    return { id: this.#lastId, ...receipt };
  }

  /** Takes the oldest of those that are neither in a batch nor being sent. */
  takeWaiting(): OwedReceipt[] {
    const limit = RECEIPTS_PER_READ + this.#setAside.size;
    const stored = this.deps.store.read().owedReceipts.after(0, limit);
    const waiting = stored.filter(({ id }) => !this.#taken.has(id) && !this.#setAside.has(id));
    this.#hasMore = stored.length === limit;
    for (const { id } of waiting) this.#taken.add(id);
    return waiting;
  }

  /** Whether all that was taken has been dealt with, and more is stored. */
  get isDueAgain(): boolean {
    return this.#hasMore && this.#taken.size === 0;
  }

  /** They stay owed. */
  putBack(receipts: readonly OwedReceipt[]): void {
    for (const { id } of receipts) this.#taken.delete(id);
  }

  /** They are owed no longer. */
  async delete(receipts: readonly OwedReceipt[], alsoWrite?: (tx: Tx) => void): Promise<void> {
    const { store, report } = this.deps;
    const ids = receipts.map(({ id }) => id);
    await store.write((tx) => (tx.owedReceipts.delete(ids), alsoWrite?.(tx))).catch(report);
    this.putBack(receipts);
  }

  setAsideTaken(): void {
    for (const id of this.#taken) this.#setAside.add(id);
  }

  clearSetAside(): void {
    this.#setAside = new Set();
  }
}
