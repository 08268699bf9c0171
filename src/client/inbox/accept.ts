import { type Content, type Payload, writePayload } from '../../protocol/content.js';
import { envelopeKey, messageIdOf } from '../../protocol/ids.js';
import type { Plaintext } from '../../protocol/plaintext.js';
import { type MessageKey, messageKey } from '../../store/inbox.js';
import type { DeviceAddress } from '../../wire/mailbox.js';
import type { Tx } from '../client-store.js';
import { isFromBlocked } from './blocked.js';
import { type Arrival, conversationOf, dropDamaged, handlerOf, type InboxDeps, readWork, type Work } from './work.js';

/** What became of an envelope. With no `work`, `parked` or `failure`, it is done and can be acknowledged. */
export interface Ingested {
  readonly messageId?: string;
  readonly work?: Work;
  readonly parked?: boolean;
  /** Why the store could not take it in. That is failed work. */
  readonly failure?: unknown;
}

/** On the marker of an update, which no further update can name. */
export const NO_CONVERSATION = '-';

/** What is known of an envelope before its content is read. */
export type Origin = Omit<Arrival, 'id' | 'sender'> & { readonly sender: DeviceAddress };

/** A message or an update is known by its content, which is the same in a resend. */
export function keyOf(sender: DeviceAddress, content: Content): MessageKey | undefined {
  if (content.kind === 'update') return messageKey('update', messageIdOf(sender, String(content.serial), ''));
  if (content.kind !== 'message') return undefined;
  return messageKey(content.clientMessageId, messageIdOf(sender, content.clientMessageId, content.tag));
}

export function arrivalOf(
  { relayId, sender, sealed, enqueuedAt }: Origin,
  { content }: Payload,
  id = keyOf(sender, content)?.messageId ?? relayId,
  identityKey?: string,
): Arrival {
  const { accountId, deviceId } = sender;
  return { id, relayId, sender: { account: content.from, accountId, deviceId }, sealed, enqueuedAt, identityKey };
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
  const { accountId } = origin.sender;
  const { content, body } = payload;
  for (const serial of fields.replaces) tx.requested.take(envelopeKey(origin.sender, serial));
  if (isFromBlocked(deps, tx, accountId, payload)) return (tx.inbox.mark(marker, tx.stamp), {});

  const key = keyOf(origin.sender, content);
  const arrival = arrivalOf(origin, payload, key?.messageId, tx.contacts.get(accountId)?.identityKey);
  const isRepeat = key && tx.inbox.firstSeqOf(key) !== undefined;
  const conversation =
    content.kind === 'message' ? conversationOf(deps.self, { content, body, arrival }) : key && NO_CONVERSATION;
  const seq = tx.inbox.mark(marker, tx.stamp, key, conversation === accountId ? '' : conversation);
  if (isRepeat) return repeatOf(deps, tx, seq, key);

  const handler = handlerOf(deps.handlers, payload);
  const received = { arrival, content, body };
  const left = handler.accept ? handler.accept(tx, received) : received;
  if (!left || !handler.perform) return {};
  const bytes = left === received ? fields.payload : writePayload(left.content, left.body);
  tx.inbox.addPending({ seq, arrival: JSON.stringify(arrival), payload: bytes }, content.kind === 'message', tx.now);
  return { messageId: key?.messageId, work: { seq, arrival, content: left.content, body: left.body } };
}
