import { PublicKey, SenderCertificate } from '@signalapp/libsignal-client';
import { expect } from 'chai';
import { SignJWT, UnsecuredJWT } from 'jose';
import { DAY_MS, MINUTE_MS } from '../../../src/core/durations.js';
import { cleanUps } from '../support/server.js';
import { START, virtualRelay } from '../support/virtual-relay.js';
import { base64, errorOf, fromBase64, postTo, preKey, refOf, refusalOf } from '../support/wire-client.js';

describe('Relay registration', () => {
  const later = cleanUps();

  it('answers a repeat as it did the first time, and refuses a stranger the name in any spelling', async () => {
    const relay = await virtualRelay(later);
    const alice = await relay.join('Straße');
    const { trustRoot } = alice;
    expect(await alice.register()).to.include({ deviceId: 1, trustRoot });
    expect(await refusalOf(relay.join(' STRASSE '))).to.equal('409 ACCOUNT_EXISTS');
    expect((await alice.call('listDevices')).devices).to.eql([
      { deviceId: 1, createdAt: START, lastSeenAt: Date.UTC(2030, 0, 1) },
    ]);
  });

  it('gives a name to one of several who want it at once', async () => {
    const relay = await virtualRelay(later);
    const outcomes = await Promise.allSettled([1, 2, 3, 4].map(() => relay.join('alice')));
    const codes = outcomes.map((outcome: any) => outcome.reason?.code ?? 'won');
    expect(codes).to.have.members(['won', 'ACCOUNT_EXISTS', 'ACCOUNT_EXISTS', 'ACCOUNT_EXISTS']);
  });

  it("refuses an id that is not the name's, a wrong proof and an old challenge, and stores nothing", async () => {
    const relay = await virtualRelay(later);
    const alice = relay.newDevice('alice');
    const { proof, identityProof } = await relay.newDevice('alice').prove('register');
    expect(await refusalOf(alice.register({ account: 'bob' }))).to.equal('400 INVALID_REQUEST');
    expect(await refusalOf(alice.register({ account: ' ' }))).to.equal('400 INVALID_ARGUMENT');
    expect(await refusalOf(alice.register({ proof }))).to.equal('401 UNAUTHORIZED');
    expect(await refusalOf(alice.register({ identityProof }))).to.equal('401 UNAUTHORIZED');
    expect(await refusalOf(alice.register(await alice.prove('token')))).to.equal('401 UNAUTHORIZED');
    const early = await alice.prove('register');
    await relay.advance(5 * MINUTE_MS);
    expect(await refusalOf(alice.register(early))).to.equal('401 UNAUTHORIZED');
    expect(await relay.rowCount('accounts')).to.equal(0);
  });

  it('refuses a new name that hides a character, and shows the character', async () => {
    const relay = await virtualRelay(later);
    const { code, message } = await errorOf(relay.join('\u2068+44 7700 900123\u2069'));
    expect([code, await relay.rowCount('accounts')]).to.eql(['INVALID_ARGUMENT', 0]);
    expect(message).to.include(String.raw`"\u2068+44 7700 900123\u2069"`);
  });

  it('issues sender certificates under the trust root, on every node', async () => {
    const relay = await virtualRelay(later);
    const alice = await relay.join('alice');
    const { certificate } = await (await relay.startNode()).call('certificate', {}, alice.token);
    const issued = SenderCertificate.deserialize(fromBase64(certificate));
    const root = PublicKey.deserialize(fromBase64(alice.trustRoot));
    expect([issued.senderUuid(), issued.senderDeviceId()]).to.eql([alice.accountId, 1]);
    expect(base64(issued.key().serialize())).to.equal(alice.identityKey);
    expect(issued.validate(root, START + 7 * DAY_MS)).to.be.true;
    expect(issued.validate(root, START + 7 * DAY_MS + 1)).to.be.false;
  });

  describe('by JWT', () => {
    const registration = { secret: 's'.repeat(32), issuer: 'backend', audience: 'relay' };
    const usual = { sub: 'Alice', iss: 'backend', aud: 'relay', exp: START / 1000 + 60 };
    const jwt = (claims = {}, secret = registration.secret) =>
      new SignJWT({ ...usual, ...claims }).setProtectedHeader({ alg: 'HS256' }).sign(Buffer.from(secret));

    it('names the cause of each refusal', async () => {
      const relay = await virtualRelay(later, { registration });
      const causes = {
        'is missing': undefined,
        'not a JWT': 'nonsense',
        'wrong signature': await jwt({}, 'x'.repeat(32)),
        algorithm: new UnsecuredJWT(usual).encode(),
        expired: await jwt({ exp: START / 1000 - 60 }),
        'lacks the "exp"': await jwt({ exp: undefined }),
        'wrong "iss"': await jwt({ iss: 'other' }),
        'wrong "aud"': await jwt({ aud: 'other' }),
        'another account': await jwt({ sub: 'bob' }),
      };
      for (const [cause, assertion] of Object.entries(causes)) {
        const { code, message } = await errorOf(relay.join('alice', { assertion }));
        expect(`${code} ${message}`).to.match(new RegExp(`^ASSERTION_REFUSED .*${cause}`));
      }
    });

    it('needs none for a repeat or a link, and gives a taken name to no ordinary one', async () => {
      const relay = await virtualRelay(later, { registration });
      const alice = await relay.join('alice', { assertion: await jwt() });
      for (const reregister of [undefined, 'true']) {
        const assertion = await jwt({ reregister });
        expect(await refusalOf(relay.join('alice', { assertion }))).to.equal('409 ACCOUNT_EXISTS');
      }
      await relay.advance(10 * MINUTE_MS);
      expect((await alice.register()).deviceId).to.equal(1);
      expect((await alice.link()).deviceId).to.equal(2);
    });

    const joinAs = async (relay, sub, claims = {}) => relay.join(sub, { assertion: await jwt({ sub, ...claims }) });

    it('[F28] gives an account to no other subject that folds to its name', async () => {
      const relay = await virtualRelay(later, { registration });
      const owner = await joinAs(relay, 'mass@x.de');
      for (const sub of ['maß@x.de', 'Mass@x.de', ' mass@x.de']) {
        expect(await refusalOf(joinAs(relay, sub, { reregister: true }))).to.equal('409 ACCOUNT_EXISTS');
      }
      await owner.link();
      expect(await refusalOf(joinAs(relay, 'maß@x.de', { reregister: true }))).to.equal('409 ACCOUNT_EXISTS');
      expect((await joinAs(relay, 'mass@x.de', { reregister: true })).deviceId).to.equal(3);
      expect(JSON.stringify(await relay.storage.all('SELECT * FROM accounts'))).not.to.include('x.de');
    });

    it('[F28] binds an account that has no subject at its next JWT, but not at one that it refuses', async () => {
      const relay = await virtualRelay(later, { registration });
      const unbind = () => relay.storage.write((tx) => tx.all('UPDATE accounts SET subject_hash = NULL'));
      await joinAs(relay, 'mass@x.de');
      await unbind();
      expect(await refusalOf(joinAs(relay, 'maß@x.de'))).to.equal('409 ACCOUNT_EXISTS');
      const owner = await joinAs(relay, 'mass@x.de', { reregister: true });
      expect(await refusalOf(joinAs(relay, 'maß@x.de', { reregister: true }))).to.equal('409 ACCOUNT_EXISTS');
      await unbind();
      await owner.register();
      expect(await refusalOf(joinAs(relay, 'maß@x.de', { reregister: true }))).to.equal('409 ACCOUNT_EXISTS');
    });

    it('lets an account that already has a hidden character in its name sign in, link and register anew', async () => {
      const relay = await virtualRelay(later, { registration });
      const name = 'ann\u00a0lee';
      const old = relay.newDevice(name);
      await relay.storage.write(async (tx) => {
        await tx.all(
          "INSERT INTO accounts VALUES (?, ?, '', 0, 1, NULL, NULL, NULL, NULL)",
          old.accountId,
          old.identityKey,
        );
        await tx.all(
          'INSERT INTO devices VALUES (99, ?, 1, ?, 1, 0, 0, 0, 0, 0, 0, NULL)',
          old.accountId,
          old.deviceKey,
        );
      });
      await (await old.register()).signIn();
      expect((await old.link()).deviceId).to.equal(2);
      expect((await joinAs(relay, name, { reregister: true })).deviceId).to.equal(3);
    });

    it('[K7] revokes all the old devices, tokens, prekeys, links and mail of a name registered anew', async () => {
      const relay = await virtualRelay(later, { registration });
      const bob = await relay.join('bob', { assertion: await jwt({ sub: 'bob' }) });
      const phone = await relay.join('alice', { assertion: await jwt({ reregister: true }), oneTimeKeys: [preKey(2)] });
      const laptop = await phone.link();
      const linkId = await phone.createLink();
      await bob.send([phone, laptop], ['small', 'large'.repeat(20_000)]);
      const socket = await relay.connect(laptop);

      const fresh = await relay.join('alice', { assertion: await jwt({ reregister: true }) });
      await relay.settle();

      expect(socket.closeCode).to.equal(4403);
      for (const attempt of [phone.pull, laptop.pull, phone.signIn, phone.register]) {
        expect(await refusalOf(attempt())).to.equal('403 DEVICE_REVOKED');
      }
      expect(await refusalOf(relay.call('readLink', { linkId }))).to.equal('404 LINK_CODE_INVALID');
      for (const table of ['messages', 'bodies', 'one_time_keys']) expect(await relay.rowCount(table)).to.equal(0);
      const sealed = { posts: [postTo(fresh, 'x')], accessKey: phone.accessKey };
      expect(await refusalOf(relay.call('sendSealed', sealed))).to.equal('403 SEALED_SENDER_REFUSED');
      const { accounts } = await bob.call('claimKeys', { accounts: [{ accountId: fresh.accountId }], oneTime: true });
      expect(accounts[0].identityKey).to.equal(fresh.identityKey);
      expect(accounts[0].devices).to.eql([{ ...refOf(fresh), deviceId: 3, signedKey: fresh.signedKey }]);
    });
  });
});
