import { catchError, concatMap, concatWith, defer, map, type Observable, of, takeUntil } from 'rxjs';
import { runWork } from '../../core/work.js';
import { onSettled } from '../../operators/on-settled.js';
import { halted, type MailboxDeps, type Source } from '../deps.js';
import { isHandled, rememberHandled } from '../handled.js';
import { countReceipts, isReceipt, type Item } from '../items.js';
import { sequentially } from '../sequentially.js';
import { type BatchResult, Results } from './results.js';

export interface Batch {
  readonly source: Source;
  readonly items: readonly Item[];
  /** Messages that the Relay could not serve. They count as failed work, although there is none to run. */
  readonly failedEntryIds?: readonly string[];
  /** Once true, no further item starts. */
  readonly isInterrupted?: () => boolean;
}

/** Runs the work of a batch, commits it, and emits the result. It never fails, and acknowledges nothing. */
export function workBatch(deps: MailboxDeps, batch: Batch): Observable<BatchResult> {
  const { record, report, options, scheduler } = deps;
  const { source, items, failedEntryIds = [] } = batch;

  const result$ = defer(() => {
    const receipts = countReceipts(items);
    const results = new Results(deps);
    report({ type: 'batch', source, messages: items.length - receipts, receipts });
    notify(deps, 'onBatchStart');
    return workItems(deps, batch, results).pipe(
      takeUntil(halted(deps)),
      // Work counts only once it is committed.
      concatWith(options.commitBatch ? succeeds(deps, () => options.commitBatch?.()) : of(true)),
      map((committed): BatchResult => (committed ? results : results.allFailed())),
      onSettled(() => notify(deps, 'onBatchEnd')),
    );
  });

  return (items.length > 0 ? result$ : of(new Results(deps))).pipe(
    map(({ done, deferredIds, failed: failedWork }) => {
      const cleared = { ...done, messageIds: done.messageIds.concat(deferredIds) };
      const failed = { ...failedWork, messageIds: failedWork.messageIds.concat(failedEntryIds) };
      rememberHandled(deps, source, 'message', done.messageIds);
      rememberHandled(deps, source, 'receipt', done.receiptIds);
      record({ type: 'batchWorked', cleared, failed, at: scheduler.now() });
      return { done, deferredIds, failed };
    }),
  );
}

/** Relay receipts go first, so that a slow message handler does not delay them. */
function workItems(deps: MailboxDeps, batch: Batch, results: Results): Observable<never> {
  const { options } = deps;
  const receipts = distinct(batch.items.filter(isReceipt));
  const messages = distinct(batch.items.filter((item) => item.kind === 'message'));
  const newMessages = options.prepareBatch ? messages.filter((item) => !isHandled(deps, item)) : [];

  function work(item: Item): unknown {
    if (isHandled(deps, item)) return undefined;
    return item.kind === 'message' ? options.onEnvelope(item.message) : options.onReceipt?.(item.receipt);
  }

  function workOn(items: readonly Item[]): Observable<never> {
    let index = 0;
    return sequentially({
      next: () => (batch.isInterrupted?.() ? undefined : items[index++]),
      work,
      succeeded: (item, value) => results.addSuccess(item, value),
      failed: (item, error) => results.addFailure(item, error),
    });
  }

  if (newMessages.length === 0) return workOn(receipts.concat(messages));
  return succeeds(deps, () => options.prepareBatch?.(newMessages.map(({ message }) => message))).pipe(
    concatMap((prepared) => {
      if (prepared) return workOn(receipts.concat(messages));
      results.failed.messageIds.push(...newMessages.map(({ id }) => id));
      return workOn(receipts.concat(messages.filter((item) => isHandled(deps, item))));
    }),
  );
}

function succeeds({ report }: MailboxDeps, step: () => unknown): Observable<boolean> {
  return runWork(step).pipe(
    map(() => true),
    catchError((error: unknown) => {
      report({ type: 'fault', kind: 'batch-failed', error });
      return of(false);
    }),
  );
}

/** `onBatchStart` and `onBatchEnd` are not awaited, and their errors do not fail the batch. */
function notify({ options, report }: MailboxDeps, hook: 'onBatchStart' | 'onBatchEnd'): void {
  if (!options[hook]) return;
  runWork(() => options[hook]?.()).subscribe({
    error: (error: unknown) => report({ type: 'fault', kind: 'hook-failed', error }),
  });
}

/** A batch can have an item twice, since a new socket replays what the old one left in the queue. */
function distinct<T extends Item>(items: readonly T[]): readonly T[] {
  // The Relay's ids rise, and then no set is needed.
  if (items.every((item, index) => index === 0 || items[index - 1]!.id < item.id)) return items;
  const seen = new Set<string>();
  return items.filter(({ id }) => !seen.has(id) && seen.add(id));
}
