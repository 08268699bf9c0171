import type { Context } from '../context.js';
import { DEFERRED } from '../contract.js';
import type { Item } from '../intake.js';
import { RECEIPT_ATTEMPTS } from '../limits.js';
import type { Ids } from '../state/facts.js';
import type { Outcome } from './in-turn.js';

export interface Judged {
  readonly item: Item;
  readonly verdict: 'done' | 'deferred' | 'failed';
}

/** What came of a batch. An item that never started, or was given up on, is listed nowhere. */
export interface Tally {
  /** To be acknowledged. */
  readonly done: Ids;
  readonly deferredIds: readonly string[];
  readonly failed: Ids;
}

/** Says what the outcome of its work means for an item, and reports a failure (M4, M5, M10). */
export function judge({ report, state }: Context, item: Item, outcome: Outcome<unknown>): Judged {
  const { kind, id } = item;
  if (!outcome.failed) return { item, verdict: kind === 'message' && outcome.value === DEFERRED ? 'deferred' : 'done' };

  const abandoned = kind === 'receipt' && (state().failedWork.receipts.get(id)?.count ?? 0) + 1 >= RECEIPT_ATTEMPTS;
  const fault = kind === 'message' ? 'work-failed' : 'receipt-failed';
  report({ type: 'fault', kind: abandoned ? 'receipt-abandoned' : fault, id, error: outcome.error });
  return { item, verdict: abandoned ? 'done' : 'failed' };
}

export function tally(judged: readonly Judged[], unservedIds: readonly string[]): Tally {
  const idsOf = (kind: Item['kind'], verdict: Judged['verdict']): readonly string[] =>
    judged.filter((one) => one.verdict === verdict && one.item.kind === kind).map(({ item }) => item.id);

  return {
    done: { messageIds: idsOf('message', 'done'), receiptIds: idsOf('receipt', 'done') },
    deferredIds: idsOf('message', 'deferred'),
    failed: { messageIds: idsOf('message', 'failed').concat(unservedIds), receiptIds: idsOf('receipt', 'failed') },
  };
}
