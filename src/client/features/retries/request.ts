import { toBase64 } from '../../../core/bytes.js';
import { SealstreamError } from '../../../core/errors.js';
import type { OpenedEnvelope } from '../../../protocol/envelopes.js';
import { illFormedCiphertext } from '../../../protocol/errors.js';
import { envelopeKey } from '../../../protocol/ids.js';
import { quoted } from '../../../wire/hidden-characters.js';
import type { DeviceAddress } from '../../../wire/mailbox.js';
import type { Tx } from '../../client-store.js';
import { RETRY_COPY_LIFETIME_MS, RETRY_REQUEST_PAUSE_MS } from '../../limits.js';
import { type JobType, queueJob } from '../../outbox/jobs.js';
import type { Needs } from '../parts.js';

/** A retry request, and the answer to one, wait out a full mailbox or a changed identity. */
export const REPAIR_JOB: JobType = { lifetimeMs: RETRY_COPY_LIFETIME_MS, waitsForTrust: true, waitsForRoom: true };

const nameOf = (tx: Tx, accountId: string): string => quoted(tx.contacts.get(accountId)?.name ?? accountId);

export function messageLost(relayId: string, reason: string): SealstreamError {
  return new SealstreamError('MESSAGE_LOST', `A message that could not be decrypted is lost: ${reason}`, {
    messageId: relayId,
  });
}

/** Asks the sender for each envelope that we cannot decrypt, and reports the message lost if it cannot come. */
export function requestRetries(parts: Needs<'engine' | 'store' | 'events' | 'report' | 'inbox' | 'outbox'>): void {
  const { engine, store, report, inbox, outbox } = parts;

  /** Committing the request is the envelope's work. */
  function request(tx: Tx, { sender, serial, ciphertext, application }: OpenedEnvelope, relayId: string): void {
    const { accountId, deviceId } = sender;
    if (tx.blocks.has(accountId)) return;
    const written = engine.writeRetryRequest(ciphertext, serial, deviceId);
    if (!written) return tx.afterCommit(() => report(illFormedCiphertext()));
    const job = { kind: 'retry-request', queue: `requests:${accountId}.${deviceId}`, serial: store.nextSerial() };
    queueJob(parts, tx, { ...job, ...sender, payload: toBase64(written), replaces: [serial] });
    if (application) tx.requested.add(envelopeKey(sender, serial), relayId, tx.stamp);
    const message = `A message from ${nameOf(tx, accountId)} could not be decrypted. They have been asked to send it again`;
    tx.afterCommit(() => report(new SealstreamError('DECRYPTION_FAILED', message, { messageId: relayId })));
  }

  /** Closes the requests for the envelopes of one message, and reports it lost if any was open. */
  function giveUpOn(tx: Tx, sender: DeviceAddress, serials: readonly number[], reason: string): void {
    const [relayId] = serials.flatMap((serial) => tx.requested.take(envelopeKey(sender, serial)) ?? []);
    if (relayId === undefined) return;
    const lost = messageLost(relayId, `it came from ${nameOf(tx, sender.accountId)}, and ${reason}`);
    tx.afterCommit(() => report(lost));
  }

  inbox.handle({
    onUndecryptable: request,
    lost: {
      accept: (tx, { arrival, content }) =>
        giveUpOn(tx, arrival.sender, content.serials, 'its sender no longer has it'),
    },
  });
  outbox.define({
    'retry-request': {
      ...REPAIR_JOB,
      pauseMs: RETRY_REQUEST_PAUSE_MS,
      describe: () => ({ isRetryRequest: true, wakes: true }),
      onGivenUp(tx, { seq, accountId, deviceId = 0, replaces = [] }, { code }) {
        tx.jobs.delete(seq);
        giveUpOn(tx, { accountId, deviceId }, replaces, `could not be asked for it (${code})`);
      },
    },
  });
}
