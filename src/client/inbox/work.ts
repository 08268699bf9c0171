import { SealstreamError } from '../../core/errors.js';
import type { PendingRow } from '../../store/inbox.js';
import { parseJson } from '../../wire/codec.js';
import type { DeviceAddress } from '../../wire/mailbox.js';
import type { DecryptedEnvelope } from '../api.js';
import { decodeBody, type MessageContent, type Payload, readPayload } from '../content/payload.js';
import type { Context, Tx } from '../context.js';

/** How content arrived. The sender is the session's, never the payload's. */
export interface Arrival {
  /** The id of a message, or the Relay's id for other content. */
  readonly id: string;
  readonly relayId: string;
  readonly sender: DeviceAddress & { readonly account: string };
  readonly sealed: boolean;
  readonly enqueuedAt: number;
}

/** Decrypted content that is committed, and waits for its work: a message, a receipt, or word of a group. */
export interface Work extends Payload {
  readonly seq: number;
  readonly arrival: Arrival;
}

/** Names one envelope of one device. */
export function envelopeKey({ accountId, deviceId }: DeviceAddress, serial: number): string {
  return `${accountId}.${deviceId}.${serial}`;
}

/** Undefined for a damaged row. */
export function readWork(row: PendingRow): Work | undefined {
  const arrival = parseJson(row.arrival) as Arrival | undefined;
  const payload = row.payload && readPayload(row.payload);
  return arrival?.sender && payload ? { seq: row.seq, arrival, ...payload } : undefined;
}

/** Its key is spent and its plaintext unreadable, so all that is left to do is to say so, once. */
export function dropDamaged(context: Context, tx: Tx, seq: number): void {
  if (!tx.inbox.attempts(seq)) return;
  tx.inbox.finish([seq]);
  const details = { messageId: tx.inbox.messageIdAt(seq) };
  const lost = new SealstreamError('MESSAGE_LOST', 'A message is lost: its row in the store is damaged', details);
  tx.afterCommit(() => context.report(lost));
}

export function envelopeOf(
  ownAccountId: string,
  { id, sender, sealed }: Arrival,
  payload: Payload<MessageContent>,
): DecryptedEnvelope {
  const { clientMessageId, contentType, sentAt, group, to } = payload.content;
  const envelope: DecryptedEnvelope = {
    id,
    clientMessageId,
    sender: { account: sender.account, deviceId: sender.deviceId },
    body: decodeBody(payload),
    sentAt,
    arrivedSealed: sealed,
  };
  if (contentType !== undefined) envelope.contentType = contentType;
  if (group) envelope.groupId = group.groupId;
  if (sender.accountId === ownAccountId) envelope.sentTo = group?.groupId ?? to ?? sender.account;
  return envelope;
}
