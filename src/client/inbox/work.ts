import type { PendingRow } from '../../store/inbox.js';
import { parseJson } from '../../wire/codec.js';
import type { DeviceAddress } from '../../wire/mailbox.js';
import type { DecryptedEnvelope } from '../api.js';
import { decodeBody, type MessageContent, type Payload, readPayload } from '../content/payload.js';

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
  return arrival?.sender && payload ? { ...payload, seq: row.seq, arrival } : undefined;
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
