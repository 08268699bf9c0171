import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { firstValueFrom, lastValueFrom } from 'rxjs';
import { sqliteStore } from 'sealstream';
import { cleanUps, temporaryFolder } from '../../relay/support/server.js';
import { fileOf, read } from '../attachments/support.js';
import { current, entries, withHistories } from '../conversations/support.js';
import { codeOf, failureOf, jwt, withDevices } from '../groups/support.js';

const membersOf = async (device, { groupId }) => (await device.groups.get(groupId)).members;

describe('[U4] deleteAccount()', () => {
  const later = cleanUps();

  it('leaves the groups, revokes the devices, erases every file, and leaves others what they are owed', () =>
    withHistories(async ({ device, link, group, say, settle }) => {
      const folder = temporaryFolder(later);
      const [alice, carol] = [await device('alice'), await device('carol')];
      const bob = await device('bob-zebra', { store: sqliteStore(join(folder, 'bob')), sharePresence: true });
      const laptop = await link(bob);
      const [ours, theirs] = [await group(bob, [alice, carol]), await group(alice, [bob])];
      await say(bob, 'carol', 'zebrafish', { attachments: [fileOf(100, 'zebrafile')] });
      await bob.conversations.search('zebrafish');
      await bob.block('zebra-mallory');
      await alice.stop();
      await bob.enqueue('alice', 'farewell', { attachments: [fileOf(100, 'gift')] });

      await bob.deleteAccount();
      const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
      expect(
        files.filter(
          ({ parentPath, name }) =>
            parentPath !== folder || /zebra|identityPrivateKey/.test(readFileSync(join(parentPath, name), 'latin1')),
        ),
      ).to.eql([]);
      expect(await codeOf(bob.send('alice', 'hi'))).to.equal('CLIENT_CLOSED');
      alice.startRelaySubscription();
      await settle();

      expect(current(laptop.connection$)).to.eql({ state: 'stopped', reason: 'revoked' });
      expect(await alice.groups.get(ours.groupId)).to.deep.include({ members: ['alice', 'carol'], admins: ['alice'] });
      expect(await membersOf(alice, theirs)).to.eql(['alice']);
      const [farewell] = entries(alice, 'bob-zebra');
      expect([farewell.body, (await read(alice, farewell.attachments[0])).length]).to.eql(['farewell', 100]);
      await carol.restart({ sealedSender: 'required' });
      for (const sender of [alice, carol])
        expect(await codeOf(sender.send('bob-zebra', 'hi'))).to.equal('UNKNOWN_ACCOUNT');
      expect(alice.faults).to.eql([]);
    }));

  it('keeps the name for its JWT subject until it is freed, and the next holder is a changed identity', () =>
    withDevices(async ({ devices, device, accounts, settle }) => {
      const [alice, bob] = await devices('alice bob');
      await bob.send('alice', 'hi');
      await bob.deleteAccount();
      const asStranger = { getIdentityAssertion: () => jwt({ sub: 'Bob' }) };
      expect(await codeOf(device('bob', asStranger))).to.equal('ACCOUNT_EXISTS');
      await (await device('bob', { getIdentityAssertion: () => jwt({ sub: 'bob' }) })).deleteAccount();

      await accounts.freeName('bob');
      await (await device('bob', asStranger)).send('alice', 'it is me');
      await settle();
      expect(alice.bodies()).to.eql(['hi']);
      expect(await firstValueFrom(alice.identityChanges$)).to.include({ account: 'bob' });
    }));

  it('leaves a group whose invitation still waits in the mailbox', () =>
    withDevices(async ({ devices, settle }) => {
      const [alice, bob] = await devices('alice bob');
      await bob.stop();
      const to = await alice.groups.create({ title: 'Hike', members: [], admins: ['bob'] });
      await bob.deleteAccount();
      await settle();
      expect(await membersOf(alice, to)).to.eql(['alice']);
    }));

  it('is not held up by a stalled group, nor by a send that waits for trust', () =>
    withDevices(async ({ devices, device, group, settle }) => {
      const [alice, bob, carol] = await devices('alice bob carol');
      const [stalled, fine] = [await group(alice, [bob], [carol]), await group(carol, [bob])];
      await carol.restart({ identityPolicy: 'trust-and-report' });
      const newAlice = await device('alice');
      await carol.send(stalled, 'hi');
      await settle();
      await newAlice.groups.rename(stalled.groupId, 'New');
      await settle();
      expect(await codeOf(bob.groups.leave(stalled.groupId))).to.equal('UNTRUSTED_IDENTITY');
      await bob.enqueue('alice', 'waits');

      await bob.deleteAccount();
      await settle();
      expect([await membersOf(carol, fine), await codeOf(carol.send('bob', 'hi'))]).to.eql([
        ['carol'],
        'UNKNOWN_ACCOUNT',
      ]);
    }));

  for (const [route, fate] of [
    ['groups/change', 'request-lost'],
    ['groups/change', 'response-lost'],
    ['account/delete', 'request-lost'],
    ['account/delete', 'response-lost'],
  ] as const) {
    it(`goes on by itself, or at the next start after a crash, when ${route} is ${fate}`, () =>
      withDevices(async ({ devices, group, intercept, crash, settle }) => {
        const [alice, bob, carol] = await devices('alice bob carol');
        const to = await group(alice, [bob, carol]);
        for (const leaver of [bob, carol]) {
          intercept({ client: leaver.client, route, times: 1 }, fate);
          expect(await failureOf(leaver.deleteAccount())).to.include({ code: 'RELAY_UNREACHABLE', pending: true });
          expect(await codeOf(leaver.send('alice', 'hi'))).to.equal('ACCOUNT_DELETED');
          if (leaver === bob) await lastValueFrom(bob.connection$);
        }
        crash(carol.client);
        expect(await codeOf(carol.restart())).to.equal('ACCOUNT_DELETED');
        await settle();

        expect(await alice.send(to, 'alone')).to.include({ recipientDeviceCount: 0 });
        expect(await membersOf(alice, to)).to.eql(['alice']);
        for (const name of ['bob', 'carol']) expect(await codeOf(alice.send(name, 'hi'))).to.equal('UNKNOWN_ACCOUNT');
        // An empty store registers.
        expect(await carol.restart()).to.include({ deviceId: 2 });
      }));
  }

  it('finishes an erasure that was cut short, with no network', () =>
    withDevices(async ({ device, offline }) => {
      const bob = await device('bob');
      const { files } = bob.sql;
      const { list } = files;
      await bob.stop();
      files.list = () => ((files.list = list), Promise.reject(new Error('The disk is gone')));
      expect(await failureOf(bob.deleteAccount())).to.include({ code: 'STORE_FAILED', pending: true });
      const online = offline('bob');
      expect(await codeOf(bob.restart())).to.equal('ACCOUNT_DELETED');
      online();
      expect(await bob.restart()).to.include({ deviceId: 2 });
    }));

  it('begins nothing offline or on a removed device, and may be called twice, from a hook', () =>
    withDevices(async ({ devices, link, offline, settle }) => {
      const [alice, bob] = await devices('alice bob');
      const laptop = await link(bob);
      await bob.devices.remove(2);
      expect(await codeOf(laptop.deleteAccount())).to.equal('DEVICE_REVOKED');
      const online = offline('bob');
      const refusal = await failureOf(bob.deleteAccount());
      expect([refusal.code, refusal.pending]).to.eql(['RELAY_UNREACHABLE', undefined]);
      online();
      await bob.restart({
        hooks: { onMessageDecrypted: (_, { client }) => Promise.all([client.deleteAccount(), client.deleteAccount()]) },
      });
      await settle();
      await alice.send('bob', 'delete yourself');
      await lastValueFrom(bob.connection$);
      expect(await codeOf(alice.send('bob', 'hi'))).to.equal('UNKNOWN_ACCOUNT');
    }));
});

describe('[U4] an account that its operator', () => {
  it('suspends can do nothing, sealed or not, and loses nothing', () =>
    withDevices(async ({ devices, device, group, accounts, settle, advance }) => {
      const [alice, bob] = await devices('alice bob');
      const to = await group(alice, [bob]);
      await Promise.all([bob.send(to, 'before'), alice.send('bob', 'before')]);
      const linkCode = await bob.devices.createLinkCode();
      await settle();
      await accounts.suspend('bob');
      await advance('1s');

      expect(current(bob.connection$)).to.eql({ state: 'reconnecting', reason: 'account-suspended' });
      for (const recipient of ['alice', to])
        expect(await failureOf(bob.send(recipient, 'held'))).to.include({ code: 'ACCOUNT_SUSPENDED', pending: true });
      for (const attempt of [
        bob.devices.createLinkCode,
        bob.deleteAccount,
        () => device('bob', { linkCode }),
        () => device('bob'),
      ])
        expect(await codeOf(attempt())).to.equal('ACCOUNT_SUSPENDED');
      await alice.send('bob', 'meanwhile');
      await bob.restart();
      await advance('2h');
      expect([alice.bodies(), bob.bodies()]).to.eql([['before'], ['before']]);

      await accounts.resume('bob');
      await advance('1m');
      expect([alice.bodies(), bob.bodies()]).to.eql([
        ['before', 'held', 'held'],
        ['before', 'meanwhile'],
      ]);
      expect(current(bob.connection$)).to.eql({ state: 'connected' });
    }));

  it('removes is revoked, and its groups go on without it', () =>
    withDevices(async ({ devices, group, accounts, settle }) => {
      const [alice, bob, carol] = await devices('alice bob carol');
      const to = await group(alice, [bob, carol]);
      await alice.send(to, 'one');
      await accounts.remove('bob');
      await settle();
      expect([await codeOf(bob.devices.createLinkCode()), await codeOf(bob.send(to, 'hi'))]).to.eql([
        'DEVICE_REVOKED',
        'DEVICE_REVOKED',
      ]);
      expect((await alice.send(to, 'two')).skipped).to.eql([{ account: 'bob', code: 'UNKNOWN_ACCOUNT' }]);
      expect((await alice.groups.removeMembers(to.groupId, ['bob'])).members).to.eql(['alice', 'carol']);
      await settle();
      expect([carol.bodies(), alice.faults]).to.eql([['one', 'two'], ['UNKNOWN_ACCOUNT']]);
    }));
});
