import { SenderCertificate } from '@signalapp/libsignal-client';
import { RecentMap } from '../core/recent-map.js';
import type { DeviceAddress } from '../wire/mailbox.js';
import { fromBase64, toBase64 } from './bytes.js';
import { publicKeyOf } from './identity.js';

/** What a valid sender certificate says. */
export interface Certified extends DeviceAddress {
  readonly identityKey: string;
  readonly expiresAt: number;
}

const REMEMBERED_CERTIFICATES = 500;

/** Checks sender certificates against the pinned trust root, and the signatures of each only once. */
export class Certificates {
  readonly #valid = new RecentMap<string, Certified>(REMEMBERED_CERTIFICATES);

  constructor(private readonly trustRoot: string | undefined) {}

  check(certificate: SenderCertificate, at: number): Certified | undefined {
    const key = toBase64(certificate.serialize());
    const certified = this.#valid.get(key) ?? this.#validate(certificate, at);
    if (certified) this.#valid.set(key, certified);
    return certified && at <= certified.expiresAt ? certified : undefined;
  }

  checkEncoded(certificate: string, at: number): Certified | undefined {
    try {
      return this.check(SenderCertificate.deserialize(fromBase64(certificate)), at);
    } catch {
      return undefined;
    }
  }

  #validate(certificate: SenderCertificate, at: number): Certified | undefined {
    try {
      if (!this.trustRoot || !certificate.validate(publicKeyOf(this.trustRoot), at)) return undefined;
      return {
        accountId: certificate.senderUuid(),
        deviceId: certificate.senderDeviceId(),
        identityKey: toBase64(certificate.key().serialize()),
        expiresAt: certificate.expiration(),
      };
    } catch {
      return undefined;
    }
  }
}
