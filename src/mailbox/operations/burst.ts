import { concatMap, map, type Observable } from 'rxjs';
import type { MailboxDeps } from '../deps.js';
import { countReceipts, type Item } from '../items.js';
import { isPullDue } from '../state/next-operation.js';
import { workBatch } from './batch.js';
import { acknowledgeByHttp } from './requests.js';
import type { BatchResult } from './results.js';
import { acknowledgeMessages, acknowledgeReceipts, giveCredit } from './socket-acks.js';

/** Works on the next batch of the queue, and acknowledges it on the socket, or over HTTP if the socket is gone. */
export function workBurst(deps: MailboxDeps): Observable<unknown> {
  function work(items: readonly Item[]): Observable<BatchResult & { messages: number; receipts: number }> {
    const receipts = countReceipts(items);
    const messages = items.length - receipts;
    giveCredit(deps, items);
    return workBatch(deps, { source: 'socket', items }).pipe(map((result) => ({ ...result, messages, receipts })));
  }

  const worked$ = deps.queues.durable().run(work);
  return worked$.pipe(
    concatMap(({ done: { messageIds, receiptIds }, messages, receipts }) => {
      deps.checkForSuspend();
      // A frame gets no reply, so a pull could overtake it and be offered the same receipts.
      const needsReply = receiptIds.length > 0 && isPullDue(deps.state());
      const messagesSent = messages > 0 && acknowledgeMessages(deps, messageIds);
      const receiptsSent = receipts > 0 && !needsReply && acknowledgeReceipts(deps, receiptIds);
      return acknowledgeByHttp(deps, {
        messageIds: messagesSent ? [] : messageIds,
        receiptIds: receiptsSent ? [] : receiptIds,
      });
    }),
  );
}
