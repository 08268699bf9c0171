import { SealstreamError } from '../../../core/errors.js';
import type { Certified } from '../../../protocol/envelopes.js';
import type { RelayCall } from '../../../transport/relay-server.js';
import type { KeyStatus } from '../../../wire/keys.js';
import type { Uses } from '../../core.js';
import { CERTIFICATE_MARGIN_MS } from '../../limits.js';

/** Asks the Relay what it holds for this device. The answer also tells the date, and of mail that expired. */
export async function checkIn(
  { relay, clock, store, events, report }: Uses<'relay' | 'clock' | 'store' | 'events' | 'report'>,
  call: RelayCall,
): Promise<KeyStatus> {
  const status = await relay.keys.status(call);
  clock.heard(status.time);
  await store.write((tx) => {
    const { settings, afterCommit } = tx;
    settings.set('relayTime', status.time);
    const { expiredMessageCount = 0 } = status;
    const expired = expiredMessageCount - (settings.get('expiredMessageCount') ?? 0);
    if (expired !== 0) settings.set('expiredMessageCount', expiredMessageCount);
    if (expired <= 0) return;
    const message = `${expired} message(s) expired on the Relay unacknowledged, or found the mailbox full. Any that this device had not stored are lost`;
    events.inCommit.mailMissed.fire(tx);
    afterCommit(() => report(new SealstreamError('MESSAGE_EXPIRED', message)));
  });
  if (status.oneTimeKeyCount === 0) events.preKeysGone$.next();
  return status;
}

/** Recipients drop what is sealed under a bad certificate, so we check ours as they will. */
export async function renewCertificate(
  deps: Uses<'relay' | 'envelopes' | 'clock' | 'self' | 'store' | 'events' | 'report'>,
  call: RelayCall,
): Promise<void> {
  const { relay, envelopes, clock, self, store } = deps;
  const certificate = await relay.keys.certificate?.(call);
  if (certificate === undefined) throw new SealstreamError('UNSUPPORTED', 'The relay issues no sender certificates');
  const check = (): Certified | undefined =>
    envelopes.checkCertificate(certificate, clock.now() + CERTIFICATE_MARGIN_MS);
  // The Relay's clock may have been set back since we last read it.
  const certified = check() ?? (await checkIn(deps, call).then(check));
  if (
    certified?.accountId !== self.accountId ||
    certified.deviceId !== self.deviceId ||
    certified.identityKey !== self.identityKey
  ) {
    throw new SealstreamError('INVALID_RESPONSE', "The Relay's sender certificate is not valid for this device", {
      retryable: true,
    });
  }
  await store.write((tx) => tx.settings.set('certificate', { certificate, expiresAt: certified.expiresAt }));
}
