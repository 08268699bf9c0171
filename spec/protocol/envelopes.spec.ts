import { expect } from 'chai';
import fc from 'fast-check';
import { libsignal } from '../../src/engine/libsignal/libsignal.js';
import { Envelopes, identifiedEnvelope } from '../../src/protocol/envelopes.js';
import { newAccountSecrets } from '../../src/protocol/keys.js';
import { accountIdOf } from '../../src/wire/account-name.js';
import { localOf, newIdentityKey } from './support.js';

const RUNS = { seed: 8, numRuns: 500 };
const sender = { accountId: accountIdOf('alice'), deviceId: 1 };
const local = localOf({
  accountId: accountIdOf('bob'),
  deviceId: 1,
  registrationId: 1,
  ...newAccountSecrets(libsignal),
});
const envelopes = new Envelopes(libsignal, local, newIdentityKey());
const open = async (fields): Promise<any> => (await envelopes.open([{ messageId: 'm', enqueuedAt: 0, ...fields }]))[0];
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
          const envelope = identifiedEnvelope({ serial, application, ciphertext: { type, bytes: message } });
          expect(await open({ envelope, sender })).to.eql({
            serial,
            application,
            sender,
            ciphertext: { type, bytes: new Uint8Array(message) },
            certifiedKey: undefined,
          });
        },
      ),
      RUNS,
    ));

  it('[Y5] of noise are refused as invalid, or open with a serial that can be stored', () =>
    fc.assert(
      fc.asyncProperty(noise, fc.constantFrom(sender, undefined), (envelope, from) =>
        open({ envelope: envelope.toString('base64'), sender: from }).then(
          ({ serial, code }) => code === 'INVALID_ENVELOPE' || (from !== undefined && Number.isSafeInteger(serial)),
        ),
      ),
      RUNS,
    ));

  it('[Y5] of noise make no retry request, are read as none, and hold no certificate', () =>
    fc.assert(
      fc.property(noise, fc.constantFrom(2, 3, 8, 99), (message, type) => {
        expect(libsignal.writeRetryRequest({ type, bytes: message }, 1, 1)).to.equal(undefined);
        expect(libsignal.readRetryRequest(message)).to.equal(undefined);
        expect(envelopes.checkCertificate(message.toString('base64'), 0)).to.equal(undefined);
      }),
      RUNS,
    ));
});
