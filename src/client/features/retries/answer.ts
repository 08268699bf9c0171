import { toBase64 } from '../../../core/bytes.js';
import type { RetryRequest } from '../../../engine/engine.js';
import type { OpenedEnvelope } from '../../../protocol/envelopes.js';
import { MAX_RESENDS } from '../../../protocol/limits.js';
import type { RetryCopy } from '../../../store/copies.js';
import type { Job } from '../../../store/jobs.js';
import type { Tables } from '../../../store/tables.js';
import type { Tx } from '../../client-store.js';
import type { KeyOperation } from '../../key-operations.js';
import { SESSION_REPAIR_INTERVAL_MS } from '../../limits.js';
import { queueControl, queueJob } from '../../outbox/jobs.js';
import type { Needs } from '../parts.js';
import { REPAIR_JOB } from './request.js';

/** Anybody can send retry requests, so the answers that wait for one device are capped. */
const MAX_WAITING_LOST_NOTICES = 10_000;

/** Whether the device behind the address is still the one that the copy was made for, and still in its group. */
function isBound({ sends, groups, contacts }: Tables, copy: RetryCopy | undefined): copy is RetryCopy {
  if (!copy) return false;
  const to = sends.get(copy.serial)?.to;
  if (to && 'groupId' in to && !groups.get(to.groupId)?.members[copy.accountId]) return false;
  const contact = contacts.get(copy.accountId);
  const { registrationId } = contact?.devices?.find(({ deviceId }) => deviceId === copy.deviceId) ?? copy;
  return contact?.identityKey === copy.identityKey && registrationId === copy.registrationId;
}

/** Resets a session that a retry request has shown to be broken. Gives how long that must wait, if it was just reset. */
function repair({ tables, now, sessions, write }: KeyOperation, { accountId, deviceId = 0, repairKey }: Job): number {
  if (repairKey === undefined || !sessions.sendsUnder({ accountId, deviceId }, repairKey)) return 0;
  const sinceMs = now - (tables.contacts.get(accountId)?.repairedAt?.[deviceId] ?? 0);
  if (sinceMs >= 0 && sinceMs < SESSION_REPAIR_INTERVAL_MS) return SESSION_REPAIR_INTERVAL_MS - sinceMs;
  sessions.archive({ accountId, deviceId }, 'durable');
  write(({ contacts }) =>
    contacts.update(accountId, { repairedAt: { ...contacts.get(accountId)?.repairedAt, [deviceId]: now } }),
  );
  return 0;
}

/** Answers each retry request with the message again, or with word that it is lost. */
export function answerRetries(parts: Needs<'self' | 'clock' | 'store' | 'events' | 'inbox' | 'outbox'>): void {
  function answer(tx: Tx, { sender, certifiedKey }: OpenedEnvelope, { serial, ratchetKey }: RetryRequest): void {
    // Under a key that is not the pin, it may still come from a contact who reinstalled. It gets no resend.
    const isPinned = !certifiedKey || certifiedKey === tx.contacts.get(sender.accountId)?.identityKey;
    const queue = `resends:${sender.accountId}.${sender.deviceId}`;
    const job = { ...sender, queue, repairKey: isPinned && ratchetKey ? toBase64(ratchetKey) : undefined };
    const copy = isPinned ? tx.copies.find(sender, serial) : undefined;
    const send = copy && tx.sends.get(copy.serial);
    const serials = [...(copy?.replaces ?? []), serial];
    const isExhausted = serials.length > MAX_RESENDS;

    const deadline = send?.deadline;
    const isTooLate = deadline && parts.clock.remainingMs(deadline) === 0;
    if (isBound(tx, copy) && !isExhausted && !isTooLate) {
      // The resend is pairwise and holds no sender key. A member gets that afresh before the next group message.
      if (send && 'groupId' in send.to) tx.holders.doubt(send.to.groupId, sender);
      const envelopeSerial = parts.store.nextSerial();
      tx.copies.set({ ...copy, resentAs: envelopeSerial, replaces: serials });
      return queueJob(parts, tx, {
        ...job,
        kind: 'resend',
        serial: copy.serial,
        deadline,
        envelopeSerial,
        replaces: serials,
      });
    }
    // A notice that cannot get through is not answered with yet another, or two broken peers would never stop.
    if ((isExhausted && !send) || tx.jobs.isLongerThan(queue, MAX_WAITING_LOST_NOTICES)) return;
    if (tx.blocks.has(sender.accountId)) return;
    queueControl(parts, tx, { kind: 'lost', from: parts.self.account, serials }, [{ ...job, kind: 'lost' }]);
  }

  parts.inbox.handle({ onRetryRequest: answer });
  parts.outbox.define({
    lost: { ...REPAIR_JOB, beforeEncrypting: repair },
    resend: {
      ...REPAIR_JOB,
      beforeEncrypting: repair,
      hasRetryCopy: true,
      describe: ({ sends }, { serial }) => ({ application: !!sends.get(serial), wakes: true }),
      isObsolete: (tables, { accountId, deviceId = 0, envelopeSerial = 0 }) =>
        !isBound(tables, tables.copies.find({ accountId, deviceId }, envelopeSerial)),
    },
  });
}
