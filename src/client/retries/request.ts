import { SealstreamError } from '../../core/errors.js';
import { toBase64 } from '../../crypto/bytes.js';
import { writeRetryRequest } from '../../crypto/ciphertext.js';
import type { OpenedEnvelope } from '../../crypto/envelopes.js';
import type { DeviceAddress } from '../../wire/mailbox.js';
import type { Context, Tx } from '../context.js';
import { envelopeKey } from '../inbox/work.js';
import { lanes, queueJob } from '../outbox/queue.js';

const nameOf = (tx: Tx, accountId: string): string => JSON.stringify(tx.contacts.get(accountId)?.name ?? accountId);

export function messageLost(relayId: string, reason: string): SealstreamError {
  return new SealstreamError('MESSAGE_LOST', `A message that could not be decrypted is lost: ${reason}`, {
    messageId: relayId,
  });
}

/** Reports an envelope that we cannot decrypt, and asks its sender for it. Committing the request is its work. */
export function requestRetry(
  context: Context,
  tx: Tx,
  { sender, serial, ciphertext, application }: OpenedEnvelope,
  relayId: string,
): void {
  const payload = toBase64(writeRetryRequest(ciphertext, serial, sender.deviceId));
  const lane = lanes.retryRequests(sender.accountId);
  queueJob(context, tx, {
    ...sender,
    kind: 'retry-request',
    lane,
    serial: tx.nextSerial(),
    payload,
    replaces: [serial],
  });
  if (application) tx.requested.add(envelopeKey(sender, serial), relayId, tx.stamp);
  const message = `A message from ${nameOf(tx, sender.accountId)} could not be decrypted. They have been asked to send it again`;
  tx.afterCommit(() => context.report(new SealstreamError('DECRYPTION_FAILED', message, { messageId: relayId })));
}

/** Closes the requests for the envelopes of one message, and reports it lost if any was open. */
export function giveUpOn(
  context: Context,
  tx: Tx,
  sender: DeviceAddress,
  serials: readonly number[],
  reason: string,
): void {
  const [relayId] = serials.flatMap((serial) => tx.requested.take(envelopeKey(sender, serial)) ?? []);
  if (relayId === undefined) return;
  const lost = messageLost(relayId, `it came from ${nameOf(tx, sender.accountId)}, and ${reason}`);
  tx.afterCommit(() => context.report(lost));
}
