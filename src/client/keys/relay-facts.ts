import { SealstreamError } from '../../core/errors.js';
import type { RelayCall } from '../../transport/relay-server.js';
import type { KeyStatus } from '../../wire/keys.js';
import type { Context } from '../context.js';
import { CERTIFICATE_MARGIN_MS } from '../limits.js';

/** Asks the Relay what it holds for this device. The answer also tells the date, and of mail that expired. */
export async function checkIn(context: Context, call: RelayCall): Promise<KeyStatus> {
  const status = await context.relay.keys.status(call);
  context.clock.heard(status.time);
  await context.transact(({ settings, afterCommit }) => {
    settings.set('relayTime', status.time);
    const { expiredMessageCount = 0 } = status;
    const expired = expiredMessageCount - (settings.get('expiredMessageCount') ?? 0);
    if (expired !== 0) settings.set('expiredMessageCount', expiredMessageCount);
    if (expired <= 0) return;
    const message = `${expired} message(s) expired on the Relay unacknowledged. Any that this device had not stored are lost`;
    afterCommit(() => context.report(new SealstreamError('MESSAGE_EXPIRED', message)));
  });
  return status;
}

/** Recipients drop what is sealed under a bad certificate, so we check ours as they will. */
export async function renewCertificate(context: Context, call: RelayCall): Promise<void> {
  const { relay, certificates, clock, self } = context;
  const certificate = await relay.keys.certificate?.(call);
  if (certificate === undefined) throw new SealstreamError('UNSUPPORTED', 'The relay issues no sender certificates');
  const certified = certificates.checkEncoded(certificate, clock.now() + CERTIFICATE_MARGIN_MS);
  if (
    certified?.accountId !== self.accountId ||
    certified.deviceId !== self.deviceId ||
    certified.identityKey !== self.identityKey
  ) {
    throw new SealstreamError('INVALID_RESPONSE', "The Relay's sender certificate is not valid for this device", {
      retryable: true,
    });
  }
  await context.transact((tx) => tx.settings.set('certificate', { certificate, expiresAt: certified.expiresAt }));
}
