import { expect } from 'chai';
import fc from 'fast-check';
import { Certificates } from '../../src/crypto/certificates.js';
import { readRetryRequest, writeRetryRequest } from '../../src/crypto/ciphertext.js';
import { identifiedEnvelope, openEnvelope } from '../../src/crypto/envelopes.js';
import { newAccountSecrets, newDeviceSecrets, publicHalf } from '../../src/crypto/identity.js';
import { localDevice } from '../../src/crypto/local-device.js';
import { accountIdOf } from '../../src/wire/account-name.js';

const RUNS = { seed: 8, numRuns: 500 };
const sender = { accountId: accountIdOf('alice'), deviceId: 1 };
const local = localDevice({
  accountId: accountIdOf('bob'),
  deviceId: 1,
  ...newAccountSecrets(),
  ...newDeviceSecrets(),
});
const certificates = new Certificates(publicHalf(newAccountSecrets().identityPrivateKey));
const open = (fields) => openEnvelope(local, certificates, { messageId: 'm', enqueuedAt: 0, ...fields });
const bytes = fc.uint8Array({ maxLength: 300, size: 'max' }).map((array) => Buffer.from(array));

/** Noise behind a version byte of ours or of libsignal's, so that it gets past the first check. */
const noise = fc
  .tuple(fc.constantFrom(1, 0x11, 0x22, 0x23, 0x44, 0xc0), bytes)
  .map(([version, rest]) => Buffer.concat([Buffer.of(version), rest]));

describe('envelopes', () => {
  it('open as they were written', () =>
    fc.assert(
      fc.asyncProperty(
        fc.maxSafeNat(),
        fc.boolean(),
        fc.nat(255),
        bytes,
        async (serial, application, type, message) => {
          const envelope = identifiedEnvelope({ serial, application }, {
            type: () => type,
            serialize: () => message,
          } as any);
          expect(await open({ envelope, sender })).to.eql({
            serial,
            application,
            sender,
            ciphertext: { type, bytes: message },
          });
        },
      ),
      RUNS,
    ));

  it('[Y5] of noise are refused as invalid, or open with a serial that can be stored', () =>
    fc.assert(
      fc.asyncProperty(noise, fc.constantFrom(sender, undefined), (envelope, from) =>
        open({ envelope: envelope.toString('base64'), sender: from }).then(
          ({ serial }) => from !== undefined && Number.isSafeInteger(serial),
          ({ code }) => code === 'INVALID_ENVELOPE',
        ),
      ),
      RUNS,
    ));

  it('[Y5] of noise make no retry request, are read as none, and hold no certificate', () =>
    fc.assert(
      fc.property(noise, fc.constantFrom(2, 3, 8, 99), (message, type) => {
        expect(() => writeRetryRequest({ type, bytes: message }, 1, 1))
          .to.throw()
          .that.includes({ code: 'INVALID_ENVELOPE' });
        expect(() => readRetryRequest({ type, bytes: message }))
          .to.throw()
          .that.includes({ code: 'INVALID_ENVELOPE' });
        expect(certificates.checkEncoded(message.toString('base64'), 0)).to.equal(undefined);
      }),
      RUNS,
    ));
});
