import { concatMap, type Observable, takeUntil, tap } from 'rxjs';
import { PAGE_MESSAGES, PAGE_RECEIPTS } from '../../wire/limits.js';
import type { MailboxPage } from '../../wire/mailbox.js';
import { halted, type MailboxDeps } from '../deps.js';
import { messageItem, receiptItem } from '../items.js';
import { FAILED_IDS } from '../limits.js';
import { retryAfterOf } from '../reasons.js';
import { hasLeftHead } from '../state/chain.js';
import type { PageSummary } from '../state/facts.js';
import { workBatch } from './batch.js';
import { acknowledgeByHttp, pullPage } from './requests.js';
import { acknowledgeMessages, acknowledgeReceipts } from './socket-acks.js';
import type { BatchResult } from './results.js';

/** Pulls a page, works on it, acknowledges it in one request, and waits for the answer. */
export function workPull(deps: MailboxDeps, cursor: string | undefined): Observable<unknown> {
  const { record, report, state, scheduler } = deps;

  const failed = (error: unknown): void => {
    report({ type: 'fault', kind: 'pull-failed', error });
    record({ type: 'pullFailed', retryAfterMs: retryAfterOf(error) });
  };
  // A page that was cut short says nothing about what the mailbox holds, or where to go on.
  const isWhole = (): boolean => state().operation !== 'halted';
  const acknowledged = (page: PageSummary, removedWork: boolean, acknowledgedMessages: number): void => {
    const overflowed = state().overflow;
    record({ type: 'pageAcknowledged', page, removedWork, acknowledgedMessages });
    if (!overflowed || state().overflow) return;
    // The overflow is over. The dropped frames may still fill the Relay's window, and an empty frame frees that.
    acknowledgeMessages(deps, []);
    if (overflowed.anyReceipts) acknowledgeReceipts(deps, []);
  };

  const interruptsChain = cursor === undefined && hasLeftHead(state().chain);
  record({ type: 'pullStarted', cursor, interruptsChain, at: scheduler.now() });
  return pullPage(deps, cursor).pipe(
    takeUntil(halted(deps)),
    tap({ error: failed }),
    concatMap((page) => {
      const summary = summarize(page, cursor);
      return workPage(deps, page).pipe(
        tap(() => isWhole() && record({ type: 'pageWorked', page: summary })),
        concatMap(({ done }) =>
          acknowledgeByHttp(deps, done).pipe(
            tap((removedWork) => isWhole() && acknowledged(summary, removedWork, done.messageIds.length)),
          ),
        ),
      );
    }),
  );
}

/** A page is a batch that bypasses the queue. Receipts over a batch's limit stay in the Relay, for the next page. */
export function workPage(
  deps: MailboxDeps,
  { messages, receipts = [], failedEntries = [] }: MailboxPage,
  isInterrupted?: () => boolean,
): Observable<BatchResult> {
  const failedEntryIds = failedEntries.slice(0, FAILED_IDS).map(({ messageId }) => messageId);
  for (const id of failedEntryIds) deps.report({ type: 'fault', kind: 'entry-failed', id });
  const listed = [...messages.map(messageItem), ...receipts.map(receiptItem)];
  const { run } = deps.queues.durable();
  return run((items) => workBatch(deps, { source: 'pull', items, failedEntryIds, isInterrupted }), listed);
}

export function summarize(page: MailboxPage, cursor: string | undefined): PageSummary {
  const { messages, receipts = [], failedEntries = [], nextCursor, retainedWork } = page;
  const full = messages.length >= PAGE_MESSAGES || receipts.length >= PAGE_RECEIPTS;
  const onlyFailedEntries = messages.length === 0 && failedEntries.length > 0;
  return { cursor, nextCursor, retainedWork, full, onlyFailedEntries, listed: messages.length + failedEntries.length };
}
