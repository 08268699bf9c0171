import { EMPTY, ignoreElements, type Observable, tap } from 'rxjs';
import type { MailboxDeps } from '../deps.js';
import { rememberHandled } from '../handled.js';
import { inChunks, type Item } from '../items.js';
import { openSocket } from '../state/state.js';

/** Acknowledges on the socket, and says whether there was one. An empty frame still asks the Relay for more. */
export function acknowledgeMessages({ state, report }: MailboxDeps, ids: readonly string[]): boolean {
  const socket = openSocket(state());
  if (!socket) return false;
  for (const messageIds of inChunks(ids)) {
    socket.send({ type: 'acknowledge', messageIds });
    report({ type: 'ack', via: 'socket', messageIds, receiptIds: [] });
  }
  return true;
}

export function acknowledgeReceipts({ state, report }: MailboxDeps, receiptIds: readonly string[]): boolean {
  const socket = openSocket(state());
  if (!socket) return false;
  socket.send({ type: 'acknowledge-receipts', receiptIds });
  report({ type: 'ack', via: 'socket', messageIds: [], receiptIds });
  return true;
}

/** If a batch has emptied the queue and the Relay has more, asks it to refill the queue while the batch runs. */
export function giveCredit({ state }: MailboxDeps, batch: readonly Item[]): void {
  const last = batch.at(-1);
  if (last?.more && state().queueDepth === 0) openSocket(state())?.send({ type: 'credit', messageId: last.id });
}

/**
 * Acknowledges deferred messages once their work is done. It does not wait for the running operation, whose work may
 * itself be waiting for them.
 */
export function acknowledgeCompleted(deps: MailboxDeps): Observable<never> {
  return (deps.options.completed$ ?? EMPTY).pipe(
    tap((messageIds) => {
      if (messageIds.length === 0) return;
      rememberHandled(deps, 'socket', 'message', messageIds);
      const acknowledged = acknowledgeMessages(deps, messageIds);
      deps.record({ type: 'deferredCompleted', messageIds, acknowledged });
    }),
    ignoreElements(),
  );
}
