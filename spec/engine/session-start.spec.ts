import { rejects } from 'node:assert';
import { bytesToNumberLE, numberToBytesLE } from '@noble/curves/utils.js';
import { expect } from 'chai';
import { type Bytes, toUtf8 } from '../../src/core/bytes.js';
import { DAY_MS } from '../../src/core/durations.js';
import { CIPHERTEXT, type PreKeyBundle } from '../../src/engine/engine.js';
import { fromRaw, isCanonical, rawOf } from '../../src/engine/portable/curve.js';
import { createPortableEngine } from '../../src/engine/portable/engine.js';
import { concat } from '../../src/engine/portable/primitives.js';
import { both, bothDecrypt, bothEncrypt, ENGINES, expectSame, plain, stateOf } from './support/both.js';
import { seeded } from './support/chance.js';
import { connected, Device, introduce, NOW, strangers } from './support/device.js';
import { editPreKeyMessage, flipped, forge, SMALL_ORDER_KEY, withTorsion } from './support/forge.js';

const { libsignal, portable } = ENGINES;

describe('the start of a session, on both engines', () => {
  for (const [name, engine] of Object.entries(ENGINES))
    for (const withOneTimeKey of [true, false])
      it(`[E1] works from ${name}, ${withOneTimeKey ? 'with' : 'without'} a one-time prekey`, async () => {
        const chance = seeded(name);
        const other = engine === portable ? libsignal : portable;
        const [alice, bob] = introduce(new Device(chance, engine), new Device(chance, other));
        await alice.start(withOneTimeKey);
        const ciphertexts = await alice.sendAll(['one', '']);
        const [signedKeyId, oneTimeKeyId] = bob.preKeys.map(({ keyId }) => keyId);
        const keyIds = withOneTimeKey ? [signedKeyId, oneTimeKeyId] : [signedKeyId];
        expect(await both('preKeyIdsOf', ciphertexts[0]!)).to.eql(keyIds);

        const { record, results } = await bothDecrypt(bob.session, ciphertexts, bob.preKeys);
        const sender = { identityKey: alice.identityKey, registrationId: alice.local.registrationId };
        const used = withOneTimeKey ? { kyberKeyId: oneTimeKeyId, oneTimeKeyId } : { kyberKeyId: signedKeyId };
        expectSame(results, [
          { plaintext: toUtf8('one'), ...sender, started: { baseKey: alice.state.baseKey, ...used } },
          { plaintext: new Uint8Array(), ...sender },
        ]);
        bob.record = record;
        await bob.tell();
        expect((await alice.send()).type).to.equal(CIPHERTEXT.inSession);
      });

  it("[E1] gives the initiator's record the same fields, apart from its random keys", async () => {
    const [alice, bob] = strangers('layout');
    const layouts = [];
    for (const engine of [libsignal, portable]) {
      const state = stateOf(await engine.startSession(alice.session, bob.bundle(), NOW + 999));
      const json = JSON.stringify(plain({ ...state, spqr: state.spqr!.value() }));
      layouts.push(json.replace(/"[\da-f]{64,}"/g, (hex) => String(hex.length)));
    }
    expect(layouts[1]).to.equal(layouts[0]);
  });

  describe('a bundle', () => {
    const [alice, bob] = strangers('bundles');
    const good = bob.bundle();
    const { signedKey, oneTimeKey } = good as Required<PreKeyBundle>;
    const sign = (key: Bytes): Bytes => portable.sign(bob.local.identityPrivateKey, key);
    const withKyber = (kyberKey: Bytes): Partial<PreKeyBundle> => ({
      oneTimeKey: { ...oneTimeKey, kyberKey, kyberSignature: sign(kyberKey) },
    });
    const faults: Record<string, Partial<PreKeyBundle>> = {
      'another identity': { identityKey: alice.identityKey },
      'a wrong signature of the signed key': { signedKey: { ...signedKey, signature: oneTimeKey.kyberSignature } },
      'no signature': { signedKey: { ...signedKey, signature: undefined } },
      'a wrong signature of the Kyber key': { oneTimeKey: { ...oneTimeKey, kyberKey: signedKey.kyberKey } },
      'a Kyber key of another type': withKyber(flipped(oneTimeKey.kyberKey, 0, 2)),
      'a Kyber key that is too long': withKyber(concat(oneTimeKey.kyberKey, Uint8Array.of(0))),
      'a one-time key of another type': { oneTimeKey: { ...oneTimeKey, publicKey: flipped(oneTimeKey.publicKey, 0) } },
      'a one-time key of small order': { oneTimeKey: { ...oneTimeKey, publicKey: SMALL_ORDER_KEY } },
      'a signed key of small order': {
        signedKey: { ...signedKey, publicKey: SMALL_ORDER_KEY, signature: sign(SMALL_ORDER_KEY) },
      },
    };
    for (const [fault, change] of Object.entries(faults))
      it(`[E1] is refused with ${fault}`, async () => {
        expect(await both('startSession', alice.session, { ...good, ...change }, NOW)).to.equal(undefined);
      });

    it('[E1] is refused with an id that is not a whole number of 32 bits', async () => {
      for (const id of [-1, 2 ** 32, 1.5, NaN])
        for (const change of [
          { registrationId: id },
          { signedKey: { ...signedKey, keyId: id } },
          { oneTimeKey: { ...oneTimeKey, keyId: id } },
        ])
          expect(await both('startSession', alice.session, { ...good, ...change }, NOW)).to.equal(undefined);
    });

    it('[E1] is refused for an impossible device', async () => {
      for (const deviceId of [0, 128, 1.5]) {
        const session = { ...alice.session, peer: { ...bob.local, deviceId } };
        expect(await both('startSession', session, good, NOW)).to.equal(undefined);
      }
    });

    it('[E1] is refused by the portable engine alone if its Kyber key has a coefficient out of range', async () => {
      const bundle = { ...good, ...withKyber(oneTimeKey.kyberKey.slice().fill(0xff, 1, 4)) };
      expect(await portable.startSession(alice.session, bundle, NOW)).to.equal(undefined);
      expect(await libsignal.startSession(alice.session, bundle, NOW)).to.be.instanceOf(Uint8Array);
    });
  });

  describe('a first message', () => {
    type Change = Parameters<typeof editPreKeyMessage>[1];
    const faults: Record<string, [verdict: string, change: Change, versionByte?: number]> = {
      'an unknown signed prekey': ['failed', () => ({ signedKeyId: 5 })],
      'an unknown one-time prekey': ['failed', () => ({ oneTimeKeyId: 5 })],
      'its one-time prekey left out': ['failed', () => ({ oneTimeKeyId: undefined })],
      'an unknown Kyber prekey': ['failed', () => ({ kyberKeyId: 5 })],
      'an altered Kyber ciphertext': ['failed', (m) => ({ kyberCiphertext: flipped(m.kyberCiphertext!, 9) })],
      'a Kyber ciphertext of another type': ['failed', (m) => ({ kyberCiphertext: flipped(m.kyberCiphertext!, 0, 2) })],
      'the top bit of its base key set': ['failed', (m) => ({ baseKey: flipped(m.baseKey!, 32, 0x80) })],
      'a base key outside the subgroup': ['failed', (m) => ({ baseKey: withTorsion(m.baseKey!) })],
      'an identity of small order': ['failed', () => ({ identityKey: SMALL_ORDER_KEY })],
      'version 3': ['failed', () => ({}), 0x34],
      'version 3 and no Kyber': ['failed', () => ({ kyberKeyId: undefined, kyberCiphertext: undefined }), 0x33],
      'version 5': ['ill-formed', () => ({}), 0x54],
      'no Kyber': ['ill-formed', () => ({ kyberKeyId: undefined, kyberCiphertext: undefined })],
      'no Kyber ciphertext': ['ill-formed', () => ({ kyberCiphertext: undefined })],
      'no base key': ['ill-formed', () => ({ baseKey: undefined })],
    };
    const [alice, bob] = strangers('first messages');
    before(() => alice.start());
    for (const [fault, [verdict, change, versionByte]] of Object.entries(faults))
      it(`[E1] is refused with ${fault}`, async () => {
        expect(await bob.receive(editPreKeyMessage(await alice.send(), change, versionByte))).to.eql([verdict]);
        expect(bob.record).to.equal(undefined);
      });

    it('[E1] is refused with a one-time prekey as its signed one, or the reverse', async () => {
      const [alice, bob] = strangers('swapped');
      const good = bob.bundle() as Required<PreKeyBundle>;
      const signature = portable.sign(bob.local.identityPrivateKey, good.oneTimeKey.publicKey);
      for (const change of [{ signedKey: { ...good.oneTimeKey, signature } }, { oneTimeKey: good.signedKey }]) {
        alice.record = await portable.startSession(alice.session, { ...good, ...change }, NOW);
        expect(await bob.receive(await alice.send())).to.eql(['failed']);
      }
    });

    it('[E1] is refused with a base key that is in the subgroup, but not reduced', async () => {
      const [alice, bob] = strangers('unreduced');
      // X25519 ignores the top bit, but modulo p it adds 19.
      const reduced = (): Bytes => fromRaw(numberToBytesLE(bytesToNumberLE(rawOf(alice.state.baseKey)) + 19n, 32));
      do await alice.start();
      while (!isCanonical(reduced()));
      const first = await alice.send('genuine');
      const replay = editPreKeyMessage(first, ({ baseKey }) => ({ baseKey: flipped(baseKey!, 32, 0x80) }));
      expect(await bob.receive(replay, first)).to.eql(['failed', 'genuine']);
    });

    it('[E1] is refused from or to other devices than it names', async () => {
      const [first, { local, peer }] = [await alice.send(), bob.session];
      for (const change of [{ deviceId: (peer.deviceId % 127) + 1 }, { accountId: local.accountId }])
        expectSame(await bothDecrypt({ local, peer: { ...peer, ...change } }, [first], bob.preKeys), {
          results: ['failed'],
        });
      const elsewhere = { local: { ...local, deviceId: (local.deviceId % 127) + 1 }, peer };
      expectSame(await bothDecrypt(elsewhere, [first], bob.preKeys), { results: ['failed'] });
    });

    it('[E1] cannot claim another identity or version for a session that exists', async () => {
      const [alice, bob] = strangers('claim');
      await alice.start();
      await alice.tell();
      const next = await alice.send('genuine');
      const claim = editPreKeyMessage(next, () => ({ identityKey: bob.identityKey }));
      const older = editPreKeyMessage(next, () => ({}), 0x34);
      expect(await bob.receive(claim, older, next)).to.eql(['failed', 'failed', 'genuine']);
    });
  });

  it('[E1] sends for 30 days without an answer, and for ever after one', async () => {
    const [alice, bob] = strangers('unanswered');
    await alice.start();
    const last = NOW + 30 * DAY_MS;
    expect(await both('sendsTo', alice.record!, last)).to.equal(bob.local.registrationId);
    await bothEncrypt(alice.session, bob.identityKey, [toUtf8('late')], last);
    expect(await both('sendsTo', alice.record!, last + 1)).to.equal(undefined);
    for (const engine of [libsignal, portable])
      await rejects(engine.encrypt(alice.session, bob.identityKey, [toUtf8('late')], last + 1));
    await alice.tell();
    await bob.tell();
    expect(await both('sendsTo', alice.record!, last + 1)).to.equal(bob.local.registrationId);
  });

  it('[E1] encrypts for no other identity, and not without a current state', async () => {
    const [alice, bob] = await connected('refusals');
    const archived = { ...alice.session, record: await both('archiveSession', alice.record!) };
    for (const engine of [libsignal, portable]) {
      await rejects(engine.encrypt(alice.session, alice.identityKey, [toUtf8('x')], NOW));
      await rejects(engine.encrypt(archived, bob.identityKey, [toUtf8('x')], NOW));
    }
  });

  it('[E1] does not send from a state of version 3, without the post-quantum ratchet, or of no possible time', async () => {
    const [alice] = strangers('unusable');
    await alice.start();
    const { state } = alice;
    const pending = { ...state.pending!, sinceSeconds: 2 ** 63 };
    for (const change of [{ version: 3 }, { spqr: undefined }, { pending }]) {
      alice.editState({ ...state, ...change });
      expect(await both('sendsTo', alice.record!, NOW)).to.equal(undefined);
    }
  });

  it('[E1] takes a record that does not parse for none', async () => {
    const [alice, bob] = strangers('garbage');
    alice.record = bob.record = Uint8Array.of(0xff);
    expect(await both('sendsTo', alice.record, NOW)).to.equal(undefined);
    await connected('', [alice, bob]);
  });
});

describe('the portable engine on a deficient WebCrypto', () => {
  it('[E1] refuses an agreement that gives zeros', async () => {
    const [alice, bob] = strangers('zeros');
    crypto.subtle.deriveBits = () => Promise.resolve(new ArrayBuffer(32));
    try {
      expect(await portable.startSession(alice.session, bob.bundle(), NOW)).to.equal(undefined);
    } finally {
      Reflect.deleteProperty(crypto.subtle, 'deriveBits');
    }
  });

  it('[E1] rejects with UNSUPPORTED without X25519, and does not call a good message bad', async () => {
    const [alice, bob] = await connected('unsupported');
    const engine = createPortableEngine(seeded('unsupported'));
    const turn = forge(alice);
    crypto.subtle.importKey = () => Promise.reject(new DOMException('Unrecognized name', 'NotSupportedError'));
    try {
      await rejects(engine.decrypt(bob.session, [turn], []), { code: 'UNSUPPORTED' });
      await rejects(engine.unseal(bob.local, [turn.bytes]), { code: 'UNSUPPORTED' });
      await rejects(engine.startSession(alice.session, bob.bundle(), NOW), { code: 'UNSUPPORTED' });
    } finally {
      Reflect.deleteProperty(crypto.subtle, 'importKey');
    }
  });
});
