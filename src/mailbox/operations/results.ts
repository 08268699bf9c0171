import { DEFERRED } from '../contract.js';
import type { MailboxDeps } from '../deps.js';
import type { Item } from '../items.js';
import { RECEIPT_ATTEMPTS } from '../limits.js';
import { type Ids, NO_IDS } from '../state/facts.js';

/** An item that never started, or that `quiesce()` gave up on, is listed nowhere. */
export interface BatchResult {
  /** To be acknowledged. */
  readonly done: Ids;
  readonly deferredIds: readonly string[];
  readonly failed: Ids;
}

/** The result of a batch, while its work runs. */
export class Results implements BatchResult {
  readonly done = { messageIds: [] as string[], receiptIds: [] as string[] };
  readonly deferredIds: string[] = [];
  readonly failed = { messageIds: [] as string[], receiptIds: [] as string[] };

  constructor(private readonly deps: Pick<MailboxDeps, 'report' | 'state'>) {}

  addSuccess({ kind, id }: Item, value: unknown): void {
    if (kind === 'receipt') this.done.receiptIds.push(id);
    else (value === DEFERRED ? this.deferredIds : this.done.messageIds).push(id);
  }

  /** Reports it too. A receipt that keeps failing is at last counted as done. */
  addFailure({ kind, id }: Item, error: unknown): void {
    const { report, state } = this.deps;
    const abandoned = kind === 'receipt' && (state().failedWork.receipts.get(id)?.count ?? 0) + 1 >= RECEIPT_ATTEMPTS;
    const fault = kind === 'message' ? 'work-failed' : 'receipt-failed';
    report({ type: 'fault', kind: abandoned ? 'receipt-abandoned' : fault, id, error });
    (abandoned ? this.done : this.failed)[kind === 'message' ? 'messageIds' : 'receiptIds'].push(id);
  }

  /** What is left of it if its commit fails. */
  allFailed(): BatchResult {
    const { done, deferredIds, failed } = this;
    const messageIds = [...failed.messageIds, ...done.messageIds, ...deferredIds];
    return {
      done: NO_IDS,
      deferredIds: [],
      failed: { messageIds, receiptIds: [...failed.receiptIds, ...done.receiptIds] },
    };
  }
}
