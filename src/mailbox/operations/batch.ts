import { catchError, concat, concatMap, defer, map, type Observable, of, takeUntil, tap, toArray } from 'rxjs';
import { runWork } from '../../core/work.js';
import { onSettled } from '../../operators/on-settled.js';
import { halted, type MailboxDeps } from '../deps.js';
import { isHandled, rememberHandled } from '../handled.js';
import { countReceipts, isReceipt, type Item } from '../items.js';
import { sequentially } from '../sequentially.js';
import { type BatchResult, batchResult, type ItemResult, itemResult } from './results.js';

export interface Batch {
  readonly source: 'socket' | 'pull';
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

  const results$ = defer(() => {
    const receipts = countReceipts(items);
    report({ type: 'batch', source, messages: items.length - receipts, receipts });
    notify(deps, () => options.onBatchStart?.());
    return workItems(deps, batch).pipe(
      takeUntil(halted(deps)),
      toArray(),
      concatMap((results) => commit(deps, results)),
      onSettled(() => notify(deps, () => options.onBatchEnd?.())),
    );
  });

  return (items.length > 0 ? results$ : of([])).pipe(
    map((results) => batchResult(results, failedEntryIds)),
    tap(({ done, deferredIds, failed }) => {
      rememberHandled(deps, 'message', done.messageIds);
      rememberHandled(deps, 'receipt', done.receiptIds);
      const cleared = { ...done, messageIds: done.messageIds.concat(deferredIds) };
      record({ type: 'batchWorked', cleared, failed, at: scheduler.now() });
    }),
  );
}

/** Relay receipts go first, so that a slow message handler does not delay them. */
function workItems(deps: MailboxDeps, batch: Batch): Observable<ItemResult> {
  const { options } = deps;
  const items = distinct(batch.items);
  const receipts = items.filter(isReceipt);
  const messages = items.filter((item) => item.kind === 'message');
  const newMessages = messages.filter((item) => !isHandled(deps, item));

  function* untilInterrupted(toWork: readonly Item[]): Generator<Item> {
    for (const item of toWork) {
      if (batch.isInterrupted?.()) return;
      yield item;
    }
  }

  function work(item: Item): unknown {
    if (isHandled(deps, item)) return undefined;
    return item.kind === 'message' ? options.onEnvelope(item.message) : options.onReceipt?.(item.receipt);
  }

  const workOn = (toWork: readonly Item[]): Observable<ItemResult> =>
    sequentially(() => untilInterrupted(toWork), work).pipe(map((outcome) => itemResult(deps, outcome)));

  const prepare = (): unknown =>
    newMessages.length > 0 && options.prepareBatch?.(newMessages.map(({ message }) => message));
  return succeeds(deps, prepare).pipe(
    concatMap((prepared) => {
      if (prepared) return workOn(receipts.concat(messages));
      const replayed = messages.filter((item) => isHandled(deps, item));
      return concat(newMessages.map(asFailed), workOn(receipts.concat(replayed)));
    }),
  );
}

/** Work counts only once it is committed. */
function commit(deps: MailboxDeps, results: readonly ItemResult[]): Observable<readonly ItemResult[]> {
  return succeeds(deps, () => deps.options.commitBatch?.()).pipe(
    map((committed) => (committed ? results : results.map(({ item }) => asFailed(item)))),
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
function notify({ report }: MailboxDeps, hook: () => unknown): void {
  runWork(hook).subscribe({ error: (error: unknown) => report({ type: 'fault', kind: 'hook-failed', error }) });
}

const asFailed = (item: Item): ItemResult => ({ item, status: 'failed' });

/** A batch can have an item twice, since a new socket replays what the old one left in the queue. */
function distinct(items: readonly Item[]): readonly Item[] {
  const seen = { message: new Set<string>(), receipt: new Set<string>() };
  return items.filter(({ kind, id }) => !seen[kind].has(id) && seen[kind].add(id));
}
