import type { RetryRequest } from '../../crypto/ciphertext.js';
import type { RetryCopy } from '../../store/copies.js';
import type { DeviceAddress } from '../../wire/mailbox.js';
import type { Context, Tx } from '../context.js';
import { doubtHolder } from '../groups/distribution.js';
import { MAX_RESENDS } from '../limits.js';
import { lanes, queueControl, queueJob } from '../outbox/queue.js';

/** Anybody can send retry requests, so the answers that wait for one account are capped. */
const MAX_WAITING_LOST_NOTICES = 10_000;

/** Whether the device behind the address is still the one that the copy was made for, and still in its group. */
export function isBoundTo(tx: Tx, copy: RetryCopy): boolean {
  const to = tx.sends.get(copy.serial)?.to;
  if (to && 'groupId' in to && !tx.groups.get(to.groupId)?.members[copy.accountId]) return false;
  const contact = tx.contacts.get(copy.accountId);
  const device = contact?.devices?.find(({ deviceId }) => deviceId === copy.deviceId);
  return (
    contact?.identityKey === copy.identityKey && (device?.registrationId ?? copy.registrationId) === copy.registrationId
  );
}

/** Queues the answer to a retry request: the message again, or word that it is lost. */
export function answerRetryRequest(
  context: Context,
  tx: Tx,
  requester: DeviceAddress,
  request: RetryRequest,
  mayResend: boolean,
): void {
  const lane = lanes.resends(requester.accountId);
  const job = { ...requester, lane, repairKey: request.ratchetKey };
  const copy = mayResend ? tx.copies.find(requester, request.serial) : undefined;
  const send = copy && tx.sends.get(copy.serial);
  const serials = [...(copy?.replaces ?? []), request.serial];
  const isExhausted = serials.length > MAX_RESENDS;

  if (copy && isBoundTo(tx, copy) && !isExhausted) {
    // The resend is pairwise and holds no sender key. A member gets that afresh before the next group message.
    if (send && 'groupId' in send.to) doubtHolder(tx, send.to.groupId, requester);
    const envelopeSerial = tx.nextSerial();
    tx.copies.set({ ...copy, resentAs: envelopeSerial, replaces: serials });
    queueJob(context, tx, { ...job, kind: 'resend', serial: copy.serial, envelopeSerial, replaces: serials });
    return;
  }
  // A notice that cannot get through is not answered with yet another, or two broken peers would never stop.
  if ((isExhausted && !send) || tx.jobs.isLongerThan(lane, MAX_WAITING_LOST_NOTICES)) return;
  queueControl(context, tx, { kind: 'lost', from: context.self.account, serials }, [{ ...job, kind: 'lost' }]);
}
