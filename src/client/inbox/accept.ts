import { type Payload, writePayload } from '../../protocol/content.js';
import { envelopeKey, messageIdOf } from '../../protocol/ids.js';
import type { Plaintext } from '../../protocol/plaintext.js';
import { type MessageKey, messageKey } from '../../store/inbox.js';
import type { DeviceAddress } from '../../wire/mailbox.js';
import type { Tx } from '../client-store.js';
import { type Arrival, dropDamaged, handlerOf, type InboxDeps, readWork, type Work } from './work.js';

/** What became of an envelope. With no `work`, `parked` or `failure`, it is done and can be acknowledged. */
export interface Ingested {
  readonly messageId?: string;
  readonly work?: Work;
  readonly parked?: boolean;
  /** Why the store could not take it in. That is failed work. */
  readonly failure?: unknown;
}

/** What is known of an envelope before its content is read. */
export type Origin = Omit<Arrival, 'id' | 'sender'> & { readonly sender: DeviceAddress };

export function arrivalOf({ relayId, sender, sealed, enqueuedAt }: Origin, { content }: Payload): Arrival {
  const id = content.kind === 'message' ? messageIdOf(sender, content.clientMessageId, content.tag) : relayId;
  return { id, relayId, sender: { account: content.from, ...sender }, sealed, enqueuedAt };
}

/** For what we have taken in before: its work, if that is still pending. */
export function repeatOf(deps: InboxDeps, tx: Tx, seq: number, message: MessageKey | undefined): Ingested {
  const row = tx.inbox.pending((message && tx.inbox.firstSeqOf(message)) ?? seq);
  const work = row && readWork(row);
  if (row && !work) dropDamaged(deps, tx, row.seq);
  return { messageId: message?.messageId, work };
}

/** Marks content as received, and hands it to its feature. What needs the app or the network becomes pending work. */
export function accept(
  deps: InboxDeps,
  tx: Tx,
  marker: string,
  origin: Origin,
  fields: Plaintext,
  payload: Payload,
): Ingested {
  const arrival = arrivalOf(origin, payload);
  const { content } = payload;
  const key = content.kind === 'message' ? messageKey(content.clientMessageId, arrival.id) : undefined;
  const isRepeat = key && tx.inbox.firstSeqOf(key) !== undefined;
  const seq = tx.inbox.mark(marker, tx.stamp, key);
  for (const serial of fields.replaces) tx.requested.take(envelopeKey(origin.sender, serial));
  if (isRepeat) return repeatOf(deps, tx, seq, key);

  const handler = handlerOf(deps.handlers, payload);
  const received = { arrival, ...payload };
  const left = handler.accept ? handler.accept(tx, received) : received;
  if (!left || !handler.perform) return {};
  const bytes = left === received ? fields.payload : writePayload(left.content, left.body);
  tx.inbox.addPending({ seq, arrival: JSON.stringify(arrival), payload: bytes }, !!key, tx.now);
  return { messageId: key?.messageId, work: { seq, arrival, content: left.content, body: left.body } };
}
