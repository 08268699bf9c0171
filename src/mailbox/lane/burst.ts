import { concatMap, type Observable } from 'rxjs';
import type { Context } from '../context.js';
import { countReceipts, type Intake } from '../intake.js';
import { isPullDue } from '../state/next-job.js';
import { workBatch } from './batch.js';
import { acknowledgeByHttp } from './requests.js';
import { acknowledgeMessages, acknowledgeReceipts, giveCredit } from './socket-acks.js';

/** Works on the next batch of the queue, and acknowledges it in frames (M3), or over HTTP if the socket is gone. */
export function workBurst(context: Context, intake: Intake): Observable<unknown> {
  const items = intake.takeBatch();
  const receipts = countReceipts(items);
  giveCredit(context, items);

  return workBatch(context, intake, { source: 'socket', items }).pipe(
    concatMap(({ done: { messageIds, receiptIds } }) => {
      context.checkForSuspend();
      // A frame gets no reply, so a pull could overtake it and be offered the same receipts (A2).
      const needsReply = receiptIds.length > 0 && isPullDue(context.state());
      const messagesSent = items.length > receipts && acknowledgeMessages(context, messageIds);
      const receiptsSent = receipts > 0 && !needsReply && acknowledgeReceipts(context, receiptIds);
      return acknowledgeByHttp(context, {
        messageIds: messagesSent ? [] : messageIds,
        receiptIds: receiptsSent ? [] : receiptIds,
      });
    }),
  );
}
