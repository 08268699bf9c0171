import { concat, defer, map, type Observable, of, reduce, take, tap, throwIfEmpty } from 'rxjs';
import { IDS_PER_ACK } from '../../wire/limits.js';
import type { MailboxPage } from '../../wire/mailbox.js';
import type { Context } from '../context.js';
import { retryAfterOf } from '../reasons.js';
import type { Ids } from '../state/facts.js';
import { onSettled } from './on-settled.js';

export function pullPage(context: Context, cursor: string | undefined): Observable<MailboxPage> {
  return request(context, 'pull', () => {
    context.report(cursor === undefined ? { type: 'pull' } : { type: 'pull', cursor });
    return context.transport.pull(cursor);
  });
}

/**
 * Acknowledges over HTTP, in as few requests as will hold the ids and in none if there are none. Emits whether the
 * Relay removed work. A loss starts its wait (A3), and is passed on.
 */
export function acknowledgeByHttp(context: Context, { messageIds, receiptIds }: Ids): Observable<boolean> {
  const { record, report, transport } = context;
  if (messageIds.length + receiptIds.length === 0) return of(false);

  const requests = inChunks(messageIds).map((chunk, index) =>
    request(context, 'ack', () => {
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
        report({ type: 'fault', kind: 'ack-lost', error });
        record({ type: 'ackLost', retryAfterMs: retryAfterOf(error) });
      },
    }),
  );
}

/** Splits ids into what one request or frame can carry. No ids make one empty chunk. */
export function inChunks(ids: readonly string[]): readonly (readonly string[])[] {
  const length = Math.max(1, Math.ceil(ids.length / IDS_PER_ACK));
  return Array.from({ length }, (_, index) => ids.slice(index * IDS_PER_ACK, (index + 1) * IDS_PER_ACK));
}

function request<T>({ record }: Context, kind: 'pull' | 'ack', send: () => Observable<T>): Observable<T> {
  return defer(() => {
    record({ type: 'requestChanged', request: kind });
    return send();
  }).pipe(
    take(1),
    throwIfEmpty(),
    onSettled(() => record({ type: 'requestChanged' })),
  );
}
