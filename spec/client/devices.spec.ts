import { expect } from 'chai';
import { memoryStore } from 'sealstream';
import { lockLink } from '../../src/client/features/devices/link.js';
import { libsignal } from '../../src/engine/libsignal/libsignal.js';
import { linkSecrets, newLinkCode } from '../../src/protocol/link-code.js';
import { Sessions } from '../../src/protocol/sessions.js';
import { localOf } from '../protocol/support.js';
import { accountIdOf } from '../../src/wire/account-name.js';
import { codeOf, secretsOf, withDevices } from './groups/support.js';

const idsAt = async (device) => (await device.devices.list()).map(({ deviceId }) => deviceId);

describe('Devices', () => {
  it('[S5] links up to 5, sends to each, and copies to our own, which do not count', () =>
    withDevices(async ({ devices, link, settle, intercept }) => {
      const [alice, bob] = await devices('alice bob');
      const alices = [await link(alice), await link(alice)];
      const bobs = [bob];
      while (bobs.length < 5) bobs.push(await link(bobs.at(-1)));
      expect(await codeOf(bob.devices.createLinkCode())).to.equal('TOO_MANY_DEVICES');
      expect((await bobs[2].devices.list()).filter(({ current }) => current)[0]).to.include({ deviceId: 3 });
      await settle();
      intercept({ client: alice.client, route: 'delivery/send' }, async ({ body }: any, forward) => {
        const { results } = (await forward()).body as any;
        const isCopy = (index) => body.posts[index].accountId === accountIdOf('alice');
        return { body: { results: results.map((result, at) => (isCopy(at) ? { expiresAt: 1 } : result)) } };
      });

      const result = await alice.send('bob', 'hi');
      await settle();
      expect(result).to.include({ recipientDeviceCount: 5, duplicate: false });
      expect(result.expiresAt).to.be.above(1);
      for (const { got } of bobs) expect(got.map(({ id, sentTo }) => [id, sentTo])).to.eql([[result.id, undefined]]);
      for (const { got } of alices) expect(got.map(({ id, sentTo }) => [id, sentTo])).to.eql([[result.id, 'bob']]);
      expect(await bobs[4].safetyNumber('alice')).to.equal(await alices[1].safetyNumber('bob'));
    }));

  it('repairs the device set within one send() when a device was added, removed or replaced', () =>
    withDevices(async ({ devices, link, settle }) => {
      const [alice, bob] = await devices('alice bob', { deliveryReceipts: 'off' });
      const send = async (body) => {
        const { recipientDeviceCount } = await alice.send('bob', body);
        await settle();
        return recipientDeviceCount;
      };
      expect(await send('alone')).to.equal(1);
      const second = await link(bob, { deliveryReceipts: 'off' });
      expect(await send('added')).to.equal(2);
      await bob.devices.remove(2);
      const third = await link(bob, { deliveryReceipts: 'off' });
      expect(await send('replaced')).to.equal(2);
      await third.devices.remove(1);
      expect(await send('removed')).to.equal(1);
      expect([bob, second, third].map((device) => device.bodies())).to.eql([
        ['alone', 'added', 'replaced'],
        ['added'],
        ['replaced', 'removed'],
      ]);
    }));

  it('copies to a device that it has never heard of, linked by one that it has since removed', () =>
    withDevices(async ({ devices, link, settle, advance }) => {
      const [alice] = await devices('alice bob');
      const second = await link(alice);
      await advance('21m');
      await alice.send('bob', 'one');
      await alice.stopRelaySubscription();
      const third = await link(second);
      await alice.devices.remove(2);
      await alice.send('bob', 'two');
      await settle();
      expect(third.bodies()).to.eql(['two']);
    }));

  it('stops a removed device as revoked, and its token at once', () =>
    withDevices(async ({ devices, link, group, record, settle }) => {
      const [alice, bob] = await devices('alice bob');
      const [listening, deaf] = [await link(alice), await link(alice)];
      const to = await group(alice, [bob]);
      await deaf.stopRelaySubscription();
      const states = record(listening.connection$);
      await Promise.all([alice.devices.remove(2), alice.devices.remove(3)]);

      expect(await codeOf(deaf.devices.list())).to.equal('DEVICE_REVOKED');
      expect(await codeOf(deaf.send('bob', 'hi'))).to.equal('DEVICE_REVOKED');
      await settle();
      expect(states.values.at(-1)).to.eql({ state: 'stopped', reason: 'revoked' });
      expect(await codeOf(listening.send(to, 'hi'))).to.equal('DEVICE_REVOKED');
      expect([await idsAt(alice), bob.got]).to.eql([[1], []]);
      const refusals = await Promise.all([2, 1, 0, 1.5, '2'].map((id) => codeOf(alice.devices.remove(id))));
      expect(refusals).to.eql(['UNKNOWN_DEVICE', 'INVALID_REQUEST', ...Array(3).fill('INVALID_ARGUMENT')]);
    }));

  describe('by a link code', () => {
    it('[K7] shows the Relay neither the code nor a secret of the account', () =>
      withDevices(async ({ device, record, traffic }) => {
        const alice = await device('alice');
        const requests = record(traffic());
        const linkCode = await alice.devices.createLinkCode();
        const laptop = await device('alice', { linkCode });
        const { identityPrivateKey } = secretsOf(alice);
        const { payload } = requests.values.find(({ route }) => route === 'devices/link')?.body as any;
        const seen = JSON.stringify(requests.values) + Buffer.from(payload, 'base64').toString('latin1');

        const bytes = Buffer.from(linkCode.replaceAll('-', ''), 'hex');
        expect(bytes).to.have.length(16);
        const encodings = (['hex', 'base64', 'base64url'] as const).map((encoding) => bytes.toString(encoding));
        for (const secret of [linkCode, ...encodings, linkSecrets(linkCode).key, identityPrivateKey])
          expect(seen).not.to.include(secret);
        expect(secretsOf(laptop).identityPrivateKey).to.equal(identityPrivateKey);
      }));

    it('works once, for 10 minutes, and for its own account', () =>
      withDevices(async ({ device, advance }) => {
        const alice = await device('alice');
        const [first, second] = [await alice.devices.createLinkCode(), await alice.devices.createLinkCode()];
        await advance('9m 59999ms');
        expect(await codeOf(device('bob', { linkCode: first }))).to.equal('LINK_CODE_INVALID');
        const race = await Promise.allSettled([1, 2].map(() => device('alice', { linkCode: first })));
        expect(race.map((outcome: any) => outcome.reason?.code ?? 'won')).to.have.members(['won', 'LINK_CODE_INVALID']);
        await advance('1ms');
        for (const linkCode of [first, second, newLinkCode(), 'nonsense'])
          expect(await codeOf(device('alice', { linkCode }))).to.equal('LINK_CODE_INVALID');
        expect(await idsAt(alice)).to.eql([1, 2]);
      }));

    for (const again of ['the same code', 'a new code', 'no code']) {
      it(`finishes a join whose answer was lost as the same device, given ${again}`, () =>
        withDevices(async ({ devices, device, group, intercept, settle }) => {
          const [alice, bob] = await devices('alice bob');
          const to = await group(bob, [alice]);
          const [store, code] = [memoryStore(), await alice.devices.createLinkCode()];
          intercept({ route: 'auth/register', times: 1 }, 'response-lost');
          expect(await codeOf(device('alice', { store, linkCode: code }))).to.equal('RELAY_UNREACHABLE');
          await bob.send('alice', 'meanwhile');
          const linkCode = { 'the same code': code, 'a new code': await alice.devices.createLinkCode() }[again];
          const laptop = await device('alice', { store, linkCode });
          await settle();
          expect([await idsAt(alice), laptop.bodies()]).to.eql([[1, 2], ['meanwhile']]);
          expect(await laptop.groups.get(to.groupId)).to.include({ isMember: true });
        }));
    }

    it('takes a new code when the first expired before the Relay heard of the device', () =>
      withDevices(async ({ device, intercept, advance }) => {
        const alice = await device('alice');
        const store = memoryStore();
        const join = async () => device('alice', { store, linkCode: await alice.devices.createLinkCode() });
        intercept({ route: 'auth/register', times: 1 }, 'request-lost');
        expect(await codeOf(join())).to.equal('RELAY_UNREACHABLE');
        await advance('11m');
        expect((await join()).deviceId).to.equal(2);
      }));

    it('[K2] hands the pins on, so that the new device sees a change that came before it', () =>
      withDevices(async ({ devices, device, link }) => {
        const [alice] = await devices('alice bob');
        await alice.send('bob', 'hi');
        await device('bob');
        expect(await codeOf((await link(alice)).send('bob', 'hi'))).to.equal('UNTRUSTED_IDENTITY');
      }));
  });

  describe('on a hostile Relay', () => {
    it("[K7] refuses a link payload of the Relay's making", () =>
      withDevices(async ({ devices, device, intercept }) => {
        const [alice, mallory] = await devices('alice mallory');
        const linkCode = await alice.devices.createLinkCode();
        const { identityPrivateKey, accessKey } = secretsOf(mallory);
        const made = { version: 1 as const, account: 'alice', identityPrivateKey, accessKey, pins: [], groups: [] };
        const { linkId } = linkSecrets(linkCode);
        const payload = lockLink(libsignal, { linkId, key: Buffer.from(linkId, 'base64url').toString('base64') }, made);
        intercept({ route: 'devices/link/read', times: 1 }, { body: { payload } });
        expect(await codeOf(device('alice', { linkCode }))).to.equal('LINK_CODE_INVALID');
        expect(await idsAt(alice)).to.eql([1]);
      }));

    it("[K2] encrypts nothing for a device whose keys the account's identity did not sign", () =>
      withDevices(async ({ devices, link, intercept, record, traffic, settle }) => {
        const [alice, bob, carol, mallory] = await devices('alice bob carol mallory');
        const bobId = accountIdOf('bob');
        let planted;
        intercept({ route: 'keys/claim', times: 1 }, async (_, forward) => {
          planted = { ...((await forward()).body as any).accounts[0].devices[0], deviceId: 9 };
        });
        await carol.send(mallory.account, 'shows the Relay a bundle');
        intercept({ route: 'keys/claim' }, async (_, forward) => {
          const { accounts } = (await forward()).body as any;
          const plant = (keys) => (keys.accountId === bobId ? { ...keys, devices: [...keys.devices, planted] } : keys);
          return { body: { accounts: accounts.map(plant) } };
        });
        const posts = record(traffic({ route: ['delivery', 'sealed'] }));

        expect(await codeOf(alice.send('bob', 'secret'))).to.equal('INVALID_PREKEYS');
        await (await link(bob)).send('carol', 'has a sync copy');
        const { groupId } = await alice.groups.create({ title: '', members: ['carol'] });
        await alice.send({ groupId }, 'unhindered');
        await settle();
        expect(JSON.stringify(posts.values)).not.to.include('"deviceId":9');
        expect(carol.bodies()).to.eql(['has a sync copy', 'unhindered']);
      }));

    it('[K2] shows nothing from a device that has another identity: neither its message nor its sync copy', () =>
      withDevices(async ({ devices, link, intercept, record, settle, wallNow }) => {
        const [alice, bob, mallory] = await devices('alice bob mallory');
        await alice.send('bob', 'hi');
        let alicesKeys;
        intercept({ client: 'alice', route: 'keys/claim', times: 1 }, async (_, forward) => {
          [alicesKeys] = ((await forward()).body as any).accounts;
        });
        const planted = await link(alice, { autoStart: false, sealedSender: 'disabled' });
        await settle();

        // The Relay has let its device in, but has only an identity of its own to start sessions with.
        const { settings, keys } = planted.tables();
        const { identityPrivateKey } = secretsOf(mallory);
        settings.set('enrolment', { ...settings.get('enrolment'), identityPrivateKey });
        planted.sql.run('DELETE FROM sessions');
        const sessions = new Sessions(libsignal, localOf(secretsOf(planted)), keys, wallNow());
        const { deviceId, registrationId, signedKey } = alicesKeys.devices[0];
        await sessions.start(
          alicesKeys.accountId,
          alicesKeys.identityKey,
          { deviceId, registrationId, signedKey },
          'durable',
        );
        sessions.save();
        await planted.restart();
        const changes = record<any>(bob.identityChanges$);
        await planted.send('bob', 'forged');
        await settle();

        expect([alice.got, alice.faults, bob.bodies()]).to.eql([[], ['INVALID_ENVELOPE'], ['hi']]);
        expect(changes.values.map(({ account }) => account)).to.eql(['alice']);
      }));
  });
});
