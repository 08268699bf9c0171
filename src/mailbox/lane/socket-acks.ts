import { EMPTY, ignoreElements, type Observable, tap } from 'rxjs';
import type { Context } from '../context.js';
import type { Item } from '../intake.js';
import { openSocket } from '../state/state.js';
import { inChunks } from './requests.js';

/** Acknowledges on the socket, and says whether there was one. An empty frame still asks the Relay for more. */
export function acknowledgeMessages({ state, report }: Context, ids: readonly string[]): boolean {
  const socket = openSocket(state());
  if (!socket) return false;
  for (const messageIds of inChunks(ids)) {
    socket.send({ type: 'acknowledge', messageIds });
    report({ type: 'ack', via: 'socket', messageIds, receiptIds: [] });
  }
  return true;
}

export function acknowledgeReceipts({ state, report }: Context, receiptIds: readonly string[]): boolean {
  const socket = openSocket(state());
  if (!socket) return false;
  socket.send({ type: 'acknowledge-receipts', receiptIds });
  report({ type: 'ack', via: 'socket', messageIds: [], receiptIds });
  return true;
}

/** A batch has emptied the queue. If the Relay has offered to, let it refill that while the batch is worked on. */
export function giveCredit({ state }: Context, batch: readonly Item[]): void {
  const last = batch.at(-1);
  if (last?.more && state().queueDepth === 0) openSocket(state())?.send({ type: 'credit', messageId: last.id });
}

/** M10. It does not wait for the lane, whose running work may itself be waiting for the deferred messages. */
export function acknowledgeCompleted(context: Context): Observable<never> {
  return (context.options.completed$ ?? EMPTY).pipe(
    tap((messageIds) => {
      if (messageIds.length === 0) return;
      context.handled.message.add(messageIds);
      const acknowledged = acknowledgeMessages(context, messageIds);
      context.record({ type: 'deferredCompleted', messageIds, acknowledged });
    }),
    ignoreElements(),
  );
}
