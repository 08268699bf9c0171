import { PublicKey, SenderCertificate } from '@signalapp/libsignal-client';
import { proofText } from '../../wire/accounts.js';
import { CERTIFICATE_LIFETIME_MS } from '../../wire/limits.js';
import { checkChallenge, checkProof, issueChallenge, issueToken, TOKEN_LIFETIME_MS } from '../auth/credentials.js';
import { fromBase64, toBase64 } from '../bytes.js';
import type { Context } from '../context.js';
import { noteSeen } from '../device-details.js';
import { deviceRevoked, findDevice, readAccounts, refuseSuspended, refuseUnknown } from '../directory.js';
import type { Handlers } from './handlers.js';

export function authRoutes(context: Context): Handlers<'challenge' | 'token' | 'certificate'> {
  const { storage, runtime, secrets } = context;
  return {
    challenge: () => ({ challenge: issueChallenge(context) }),

    async token(request) {
      checkChallenge(context, request.challenge);
      checkProof(proofText('token', request), request.deviceKey, request.proof);
      const device = await findDevice(storage, request.accountId, request.deviceId);
      if (device?.deviceKey !== request.deviceKey) return refuseUnknown(storage, request);
      refuseSuspended(device);
      // A database that cannot be written must not keep a device from reading its mail.
      await noteSeen(context, device).catch(() => undefined);
      return { token: issueToken(context, device), expiresInMs: TOKEN_LIFETIME_MS };
    },

    async certificate(_, { caller: { accountId, deviceId, mailbox } }) {
      const account = (await readAccounts(storage, [accountId])).get(accountId);
      if (!account?.devices.some((device) => device.mailbox === mailbox)) throw deviceRevoked();
      // Under a date that is far behind, this certificate has expired by the time that the clock is corrected.
      await context.clock.saveIfSetBack();
      const certificate = SenderCertificate.new(
        accountId,
        null,
        deviceId,
        PublicKey.deserialize(fromBase64(account.identityKey)),
        Math.floor(runtime.wallNow()) + CERTIFICATE_LIFETIME_MS,
        secrets.serverCertificate,
        secrets.serverKey,
      );
      return { certificate: toBase64(certificate.serialize()) };
    },
  };
}
