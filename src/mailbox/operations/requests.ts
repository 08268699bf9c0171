import { concat, defer, map, type Observable, of, reduce, take, tap, throwIfEmpty } from 'rxjs';
import { onSettled } from '../../operators/on-settled.js';
import type { MailboxPage } from '../../wire/mailbox.js';
import type { MailboxDeps } from '../deps.js';
import { inChunks } from '../items.js';
import { retryAfterOf } from '../reasons.js';
import type { Ids } from '../state/facts.js';

export function pullPage(deps: MailboxDeps, cursor: string | undefined): Observable<MailboxPage> {
  return request(deps, 'pull', () => {
    deps.report(cursor === undefined ? { type: 'pull' } : { type: 'pull', cursor });
    return deps.transport.pull(cursor);
  });
}

/**
 * Acknowledges over HTTP, in as few requests as will hold the ids and in none if there are none. Emits whether the
 * Relay removed work. A failure starts the lost-ack wait, and is rethrown.
 */
export function acknowledgeByHttp(deps: MailboxDeps, { messageIds, receiptIds }: Ids): Observable<boolean> {
  const { record, report, transport, lostAckIds } = deps;
  if (messageIds.length + receiptIds.length === 0) return of(false);

  const requests = inChunks(messageIds).map((chunk, index) =>
    request(deps, 'ack', () => {
      const ids = { messageIds: chunk, receiptIds: index === 0 ? receiptIds : [] };
      report({ type: 'ack', via: 'http', ...ids });
      return transport.acknowledge(ids.receiptIds.length > 0 ? ids : { messageIds: chunk });
    }),
  );
  return concat(...requests).pipe(
    map(({ acknowledged, receiptsAcknowledged = 0 }) => acknowledged + receiptsAcknowledged > 0),
    reduce((any, removed) => any || removed),
    tap({
      next: () => record({ type: 'ackAnswered' }),
      error: (error: unknown) => {
        lostAckIds.message.add(messageIds);
        lostAckIds.receipt.add(receiptIds);
        report({ type: 'fault', kind: 'ack-lost', error });
        record({ type: 'ackLost', retryAfterMs: retryAfterOf(error) });
      },
    }),
  );
}

function request<T>({ record }: MailboxDeps, kind: 'pull' | 'ack', send: () => Observable<T>): Observable<T> {
  return defer(() => {
    record({ type: 'requestChanged', request: kind });
    return send();
  }).pipe(
    take(1),
    throwIfEmpty(),
    onSettled(() => record({ type: 'requestChanged' })),
  );
}
