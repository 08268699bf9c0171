import type { MailboxDeps } from '../deps.js';
import { DEFERRED } from '../contract.js';
import type { Item } from '../items.js';
import { RECEIPT_ATTEMPTS } from '../limits.js';
import type { Ids } from '../state/facts.js';
import type { Outcome } from '../sequentially.js';

export interface ItemResult {
  readonly item: Item;
  readonly status: 'done' | 'deferred' | 'failed';
}

/** An item that never started, or that `quiesce()` gave up on, is listed nowhere. */
export interface BatchResult {
  /** To be acknowledged. */
  readonly done: Ids;
  readonly deferredIds: readonly string[];
  readonly failed: Ids;
}

/** Classifies the work on an item, and reports a failure. A receipt that keeps failing is at last counted as done. */
export function itemResult({ report, state }: MailboxDeps, outcome: Outcome<Item>): ItemResult {
  const item = outcome.task;
  const { kind, id } = item;
  if (!outcome.failed) return { item, status: kind === 'message' && outcome.value === DEFERRED ? 'deferred' : 'done' };

  const abandoned = kind === 'receipt' && (state().failedWork.receipts.get(id)?.count ?? 0) + 1 >= RECEIPT_ATTEMPTS;
  const fault = kind === 'message' ? 'work-failed' : 'receipt-failed';
  report({ type: 'fault', kind: abandoned ? 'receipt-abandoned' : fault, id, error: outcome.error });
  return { item, status: abandoned ? 'done' : 'failed' };
}

export function batchResult(results: readonly ItemResult[], failedEntryIds: readonly string[]): BatchResult {
  const idsOf = (kind: Item['kind'], status: ItemResult['status']): readonly string[] =>
    results.filter((one) => one.status === status && one.item.kind === kind).map(({ item }) => item.id);

  return {
    done: { messageIds: idsOf('message', 'done'), receiptIds: idsOf('receipt', 'done') },
    deferredIds: idsOf('message', 'deferred'),
    failed: { messageIds: idsOf('message', 'failed').concat(failedEntryIds), receiptIds: idsOf('receipt', 'failed') },
  };
}
