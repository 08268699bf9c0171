import { decodeBody } from '../../../protocol/body.js';
import type { Payload } from '../../../protocol/content.js';
import type { DecryptedEnvelope } from '../../api.js';
import type { Self } from '../../core.js';
import type { Arrival } from '../../inbox/work.js';
import { readPointers } from '../attachments/input.js';

/** A message as the app sees it. */
export function envelopeOf(
  self: Self,
  {
    arrival: { id, sender, sealed },
    content,
    body,
  }: Payload<'message'> & { arrival: Pick<Arrival, 'id' | 'sender' | 'sealed'> },
): DecryptedEnvelope {
  const { clientMessageId, contentType, encoding, sentAt, group, to, replyTo, expiresInMs } = content;
  const envelope: DecryptedEnvelope = {
    id,
    clientMessageId,
    sender: { account: sender.account, deviceId: sender.deviceId },
    body: decodeBody({ encoding, bytes: body }),
    sentAt,
    arrivedSealed: sealed,
  };
  if (contentType !== undefined) envelope.contentType = contentType;
  const { pointers } = readPointers(content.attachments);
  if (pointers.length > 0) envelope.attachments = pointers;
  if (replyTo !== undefined) envelope.replyTo = replyTo;
  if (expiresInMs !== undefined) envelope.expiresInMs = expiresInMs;
  if (group) envelope.groupId = group.groupId;
  if (sender.accountId === self.accountId) envelope.sentTo = group?.groupId ?? to ?? sender.account;
  return envelope;
}
