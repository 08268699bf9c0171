import { catchError, concat, concatMap, defer, filter, map, type Observable, of, takeUntil, tap, toArray } from 'rxjs';
import { runWork } from '../../core/work.js';
import { type Context, halted } from '../context.js';
import { countReceipts, type Intake, type Item } from '../intake.js';
import { serveEphemerals } from './ephemerals.js';
import { inTurn } from './in-turn.js';
import { onSettled } from './on-settled.js';
import { judge, type Judged, type Tally, tally } from './verdicts.js';

export interface Batch {
  readonly source: 'socket' | 'pull';
  readonly items: readonly Item[];
  /** Failed entries: failed work, although there is none to run (P5). */
  readonly unservedIds?: readonly string[];
  /** Once true, no further item starts. */
  readonly isInterrupted?: () => boolean;
}

/** Runs the work of a batch, commits it, and emits what came of it. It never fails, and acknowledges nothing. */
export function workBatch(context: Context, intake: Intake, batch: Batch): Observable<Tally> {
  const { record, report, options, handled, scheduler } = context;
  const { source, items, unservedIds = [] } = batch;

  const bracketed$ = defer(() => {
    const receipts = countReceipts(items);
    record({ type: 'batchStarted', receipts });
    report({ type: 'batch', source, messages: items.length - receipts, receipts });
    notify(context, () => options.onBatchStart?.());
    return workItems(context, intake, batch).pipe(
      takeUntil(halted(context)),
      toArray(),
      concatMap((judged) => commit(context, judged)),
      onSettled(() => notify(context, () => options.onBatchEnd?.())),
    );
  });

  return (items.length > 0 ? bracketed$ : of([])).pipe(
    map((judged) => tally(judged, unservedIds)),
    tap(({ done, deferredIds, failed }) => {
      handled.message.add(done.messageIds);
      handled.receipt.add(done.receiptIds);
      const cleared = { ...done, messageIds: done.messageIds.concat(deferredIds) };
      record({ type: 'batchWorked', cleared, failed, at: scheduler.now() });
    }),
  );
}

function workItems(context: Context, intake: Intake, batch: Batch): Observable<Judged> {
  const { options, handled, state } = context;
  const items = distinct(batch.items);
  const isNew = ({ kind, id }: Item): boolean => !handled[kind].has(id);
  const messages = items.filter((item) => item.kind === 'message').filter(isNew);

  function* tasks(toWork: readonly Item[]): Generator<Item | 'ephemerals'> {
    for (const item of toWork) {
      if (item !== toWork[0] && state().ephemeralDepth > 0 && state().listening) yield 'ephemerals'; // B3
      if (batch.isInterrupted?.()) return;
      yield item;
    }
  }

  function work(task: Item | 'ephemerals'): unknown {
    if (task === 'ephemerals') return serveEphemerals(context, intake);
    if (!isNew(task)) return undefined; // A6
    return task.kind === 'message' ? options.onEnvelope(task.message) : options.onReceipt?.(task.receipt);
  }

  const workOn = (toWork: readonly Item[]): Observable<Judged> =>
    inTurn(() => tasks(toWork), work).pipe(
      map((outcome) => outcome.task !== 'ephemerals' && judge(context, outcome.task, outcome)),
      filter((judged) => judged !== false),
    );

  const prepare = (): unknown => messages.length > 0 && options.prepareBatch?.(messages.map(({ message }) => message));
  return succeeds(context, prepare).pipe(
    concatMap((prepared) => {
      if (prepared) return workOn(items);
      const others = items.filter((item) => item.kind === 'receipt' || !isNew(item));
      return concat(messages.map(asFailed), workOn(others));
    }),
  );
}

/** Work counts only once it is committed. */
function commit(context: Context, judged: readonly Judged[]): Observable<readonly Judged[]> {
  return succeeds(context, () => context.options.commitBatch?.()).pipe(
    map((committed) => (committed ? judged : judged.map(({ item }) => asFailed(item)))),
  );
}

function succeeds({ report }: Context, step: () => unknown): Observable<boolean> {
  return runWork(step).pipe(
    map(() => true),
    catchError((error: unknown) => {
      report({ type: 'fault', kind: 'batch-failed', error });
      return of(false);
    }),
  );
}

/** A bracket is told, not waited for, and its failure is nobody else's. */
function notify({ report }: Context, hook: () => unknown): void {
  runWork(hook).subscribe({ error: (error: unknown) => report({ type: 'fault', kind: 'hook-failed', error }) });
}

const asFailed = (item: Item): Judged => ({ item, verdict: 'failed' });

/** A new socket replays what the old one left in the queue. */
function distinct(items: readonly Item[]): readonly Item[] {
  const seen = { message: new Set<string>(), receipt: new Set<string>() };
  return items.filter(({ kind, id }) => !seen[kind].has(id) && seen[kind].add(id));
}
