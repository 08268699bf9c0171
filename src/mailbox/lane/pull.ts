import { concatMap, type Observable, takeUntil, tap } from 'rxjs';
import { PAGE_MESSAGES, PAGE_RECEIPTS } from '../../wire/limits.js';
import type { MailboxPage } from '../../wire/mailbox.js';
import { type Context, halted } from '../context.js';
import { type Intake, messageItem, receiptItem } from '../intake.js';
import { FAILED_IDS } from '../limits.js';
import { retryAfterOf } from '../reasons.js';
import type { PageSummary } from '../state/facts.js';
import { workBatch } from './batch.js';
import { acknowledgeByHttp, pullPage } from './requests.js';
import { acknowledgeMessages, acknowledgeReceipts } from './socket-acks.js';
import type { Tally } from './verdicts.js';

/** One link of a chain: pull a page, work on it, acknowledge it, and wait for the answer (P1). */
export function workPull(context: Context, intake: Intake, cursor: string | undefined): Observable<unknown> {
  const { record, report, state, scheduler } = context;

  const failed = (error: unknown): void => {
    report({ type: 'fault', kind: 'pull-failed', error });
    record({ type: 'pullFailed', retryAfterMs: retryAfterOf(error) });
  };
  // A page that was cut short says nothing about what the mailbox holds, or where to go on.
  const isWhole = (): boolean => state().job !== 'halted';
  const acknowledged = (page: PageSummary, removedWork: boolean): void => {
    const overflowed = state().overflow;
    record({ type: 'pageAcknowledged', page, removedWork });
    if (!overflowed || state().overflow) return;
    // The Relay may still be waiting to hear about the frames that were dropped (B2).
    acknowledgeMessages(context, []);
    if (overflowed.anyReceipts) acknowledgeReceipts(context, []);
  };

  record({ type: 'pullStarted', cursor, at: scheduler.now() });
  return pullPage(context, cursor).pipe(
    takeUntil(halted(context)),
    tap({ error: failed }),
    concatMap((page) => {
      const summary = summarize(page, cursor);
      return workPage(context, intake, page).pipe(
        tap(() => isWhole() && record({ type: 'pageWorked', page: summary })),
        concatMap(({ done }) => acknowledgeByHttp(context, done)),
        tap((removedWork) => isWhole() && acknowledged(summary, removedWork)),
      );
    }),
  );
}

export function workPage(
  context: Context,
  intake: Intake,
  { messages, receipts = [], failedEntries = [] }: MailboxPage,
  isInterrupted?: () => boolean,
): Observable<Tally> {
  const unservedIds = failedEntries.slice(0, FAILED_IDS).map(({ messageId }) => messageId);
  for (const id of unservedIds) context.report({ type: 'fault', kind: 'entry-failed', id });
  const items = [...messages.map(messageItem), ...receipts.map(receiptItem)];
  return workBatch(context, intake, { source: 'pull', items, unservedIds, isInterrupted });
}

export function summarize(page: MailboxPage, cursor: string | undefined): PageSummary {
  const { messages, receipts = [], failedEntries = [], nextCursor, retainedWork } = page;
  const full = messages.length >= PAGE_MESSAGES || receipts.length >= PAGE_RECEIPTS;
  const onlyFailedEntries = messages.length === 0 && failedEntries.length > 0;
  return { cursor, nextCursor, retainedWork, full, onlyFailedEntries };
}
