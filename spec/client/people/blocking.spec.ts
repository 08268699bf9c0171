import { expect } from 'chai';
import { accountIdOf } from 'sealstream/relay';
import { codeOf, current, exported, imported, texts, withHistories } from '../conversations/support.js';
import { withDevices } from '../groups/support.js';
import { tamper } from '../receiving/support.js';

const blockedOn = (device) => current(device.blocked$);
const titles = async (device) => (await device.groups.list()).map(({ title, isMember }) => `${title} ${isMember}`);

describe('[U1] a blocked account', () => {
  it('is not heard from if the block comes while its message waits for news of their group', () =>
    withDevices(async ({ devices, group, settle, intercept, advance }) => {
      const [alice, bob, mallory] = await devices('alice bob mallory');
      const climbers = await group(alice, [bob, mallory]);
      await bob.stop();
      await mallory.send(climbers, 'abuse');
      bob.sql.run("UPDATE groups SET record = 'damaged'");
      intercept({ client: 'bob', route: 'groups' }, (_, forward) => advance('2s').then(() => forward()));
      bob.startRelaySubscription();
      await advance('1s');
      await bob.block('mallory');
      await settle();

      expect([bob.bodies(), await titles(bob)]).to.eql([[], ['Climbers true']]);
    }));

  it('reaches no hook, observable or history, gets no receipt, and is heard again after unblock()', () =>
    withHistories(async ({ device, say, settle, record, traffic }) => {
      const hooked: unknown[] = [];
      const hook = (value) => hooked.push(value);
      const bob = await device('bob', { hooks: { onMessageDecrypted: hook, onEphemeral: hook } });
      const mallory = await device('mallory');
      const before = await say(mallory, 'bob', 'before');
      await bob.block(' Mallory');
      const [posts, ...seen] = [
        traffic({ client: 'bob', route: ['delivery', 'sealed'] }),
        bob.messages$,
        bob.ephemeral$,
        bob.updates$,
        bob.groups.changes$,
      ].map((stream) => record(stream));

      const during = await mallory.send('bob', 'during');
      await mallory.send('bob', 'typing', { ephemeral: true });
      await Promise.all([mallory.edit(before, 'abuse'), mallory.react(before, '👎')]);
      await mallory.groups.create({ title: 'abuse', members: ['bob'] });
      await bob.conversations.markRead('mallory');
      await settle();

      expect(
        [posts.values, ...seen.map(({ values }) => values), bob.updates, bob.faults, await titles(bob)].flat(),
      ).to.eql([]);
      expect([hooked.length, texts(bob, 'mallory')]).to.eql([1, ['before']]);
      expect(await mallory.deliveryOf(during.clientMessageId)).to.eql([{ account: 'bob', state: 'sent' }]);
      await bob.unblock('mallory');
      await bob.restart();
      await say(mallory, 'bob', 'after');
      expect(texts(bob, 'mallory')).to.eql(['before', 'after']);
    }));

  it('loses what waited for a consumer, and the receipt that waited in a batch', () =>
    withDevices(async ({ device, devices, settle, advance, record }) => {
      const [alice, mallory] = await devices('alice mallory');
      const bob = await device('bob', { hooks: {} });
      const receipts = record(mallory.receipts$);
      for (const to of ['alice', 'bob']) await mallory.send(to, 'abuse');
      await advance('1s');
      await Promise.all([alice.block('mallory'), bob.block('mallory')]);
      const consumed = record(bob.consume());
      await settle();

      expect(consumed.values).to.eql([]);
      expect(receipts.values.filter(({ kind }: any) => kind !== 'relay')).to.eql([]);
      expect(current(bob.diagnostics$).pendingMessages).to.equal(0);
    }));

  it('is not asked again for what cannot be decrypted, and can still be written to', () =>
    withDevices(async (world) => {
      const [bob, mallory] = await world.devices('bob mallory');
      await bob.block('mallory');
      const posts = world.record(world.traffic({ client: 'bob', route: ['delivery', 'sealed'] }));
      tamper(world, 'mallory');
      await mallory.send('bob', 'damaged');
      await world.settle();
      expect([posts.values, bob.faults]).to.eql([[], []]);

      const { clientMessageId } = await bob.send('mallory', 'stop it');
      await world.settle();
      expect(await bob.deliveryOf(clientMessageId)).to.eql([{ account: 'mallory', state: 'delivered' }]);
    }));

  it('is dropped in a shared group, whose changes by it still verify', () =>
    withDevices(async ({ devices, group, settle }) => {
      const [mallory, bob, carol, dave] = await devices('mallory bob carol dave');
      const to = await group(mallory, [bob, carol]);
      await bob.block('mallory');
      await mallory.send(to, 'abuse');
      await mallory.groups.addMembers(to.groupId, ['dave']);
      await mallory.groups.removeMembers(to.groupId, ['carol']);
      await settle();
      expect(await bob.groups.get(to.groupId)).to.deep.include({ members: ['mallory', 'bob', 'dave'], isMember: true });
      await dave.send(to, 'hello');
      await bob.send(to, 'welcome');
      await settle();
      expect([bob.bodies(), bob.faults, carol.bodies(), dave.bodies()]).to.eql([['hello'], [], ['abuse'], ['welcome']]);
    }));

  it('cannot bring a group in through another member, new or left, and the account leaves it within the hour', () =>
    withDevices(async ({ devices, group, link, settle, advance, record }) => {
      const [mallory, bob, carol] = await devices('mallory bob carol');
      const old = await group(mallory, [bob, carol]);
      await bob.groups.leave(old.groupId);
      await bob.block('mallory');
      const changes = record(bob.groups.changes$);

      await mallory.groups.rename(old.groupId, 'abuse');
      await mallory.groups.addMembers(old.groupId, ['bob']);
      const fresh = await mallory.groups.create({ title: 'abuse', members: ['bob', 'carol'] });
      await settle();
      for (const { groupId } of [old, fresh]) {
        await carol.send({ groupId }, 'hi');
        await carol.send({ groupId }, 'typing', { ephemeral: true });
      }
      await settle();
      const laptop = await link(bob);
      await advance('61m');

      expect([changes.values, bob.bodies(), bob.faults, await titles(laptop)]).to.eql([[], [], [], []]);
      expect([await titles(bob), await bob.groups.get(fresh.groupId)]).to.eql([['Climbers false'], undefined]);
      expect(await codeOf(bob.send(fresh, 'hi'))).to.equal('NOT_A_MEMBER');
      expect((await carol.groups.list()).map(({ members }) => members)).to.eql(Array(2).fill(['mallory', 'carol']));
    }));

  it('brings its group after all if it is unblocked before the account has left', () =>
    withDevices(async ({ devices, settle, advance }) => {
      const [alice, bob, carol] = await devices('alice bob carol');
      await bob.block('alice');
      const to = await alice.groups.create({ title: 'Hike', members: ['bob', 'carol'] });
      await settle();
      await carol.send(to, 'dropped');
      await advance('1s');
      await bob.unblock('alice');
      await alice.send(to, 'welcome');
      await advance('2h');
      expect([await titles(bob), bob.bodies()]).to.eql([['Hike true'], ['welcome']]);
    }));

  it('loses its group on a device that joined before it heard of the block, and on no third shows it', () =>
    withDevices(async ({ devices, link, settle, advance, offline }) => {
      const [mallory, phone, carol] = await devices('mallory bob carol');
      const [laptop, tablet] = [await link(phone), await link(phone)];
      await settle();
      await tablet.stop();
      offline(phone.client, '1m');
      await phone.block('mallory');
      const to = await mallory.groups.create({ title: 'abuse', members: ['bob', 'carol'] });
      await settle();
      await carol.send(to, 'hi');
      await advance('2h');
      tablet.startRelaySubscription();
      await settle();
      expect([await titles(phone), await titles(laptop), await titles(tablet)]).to.eql([[], ['abuse false'], []]);
    }));

  it('raises no fault by typing under a new identity', () =>
    withDevices(async ({ devices, device, settle }) => {
      const [bob, mallory] = await devices('bob mallory');
      await mallory.send('bob', 'hi');
      await settle();
      await bob.block('mallory');
      await (await device('mallory')).send('bob', 'typing', { ephemeral: true });
      await settle();
      expect(bob.faults).to.eql([]);
    }));

  it('does not cost a device the group that the account joined before the block', () =>
    withDevices(async ({ devices, link, settle, advance }) => {
      const [mallory, bob, carol] = await devices('mallory bob carol');
      const away = await link(bob);
      await settle();
      await away.stop();
      const to = await mallory.groups.create({ title: 'Work', members: ['bob', 'carol'] });
      await settle();
      await bob.block('mallory');
      const late = await link(bob);
      away.startRelaySubscription();
      await carol.send(to, 'hi');
      await advance('2h');
      for (const device of [bob, away, late])
        expect([await titles(device), device.bodies()]).to.eql([['Work true'], ['hi']]);
    }));
});

describe('[U1] a blocked group', () => {
  it('is silent, cannot add the account again, and can once it is unblocked', () =>
    withDevices(async ({ devices, group, settle, record }) => {
      const [alice, bob] = await devices('alice bob');
      const to = await group(alice, [bob]);
      const typing = record(bob.ephemeral$);
      await bob.block(to);
      await alice.send(to, 'unheard');
      await alice.send(to, 'typing', { ephemeral: true });
      await alice.send('bob', 'direct');
      await settle();
      expect(typing.values).to.eql([]);
      await bob.groups.leave(to.groupId);
      for (const title of ['come', 'come back']) {
        await alice.groups.rename(to.groupId, title);
        await alice.groups.addMembers(to.groupId, ['bob']);
        await alice.send(to, title);
        await settle();
        expect((await alice.groups.get(to.groupId)).members).to.eql(['alice']);
      }
      expect([await titles(bob), bob.bodies(), bob.faults]).to.eql([['Climbers false'], ['direct'], []]);

      await bob.unblock(to);
      await alice.groups.addMembers(to.groupId, ['bob']);
      await alice.send(to, 'welcome');
      await settle();
      expect([await titles(bob), bob.bodies()]).to.eql([['come back true'], ['direct', 'welcome']]);
    }));
});

describe('[U1] the block list', () => {
  it('replays, emits once for each change, outlasts a restart, and needs no network', () =>
    withDevices(async ({ device, record, offline, advance }) => {
      const bob = await device('bob');
      const groupId = 'g'.repeat(43);
      const lists = record(bob.blocked$);
      offline('bob');
      for (const target of ['Mallory', 'mallory', { groupId, title: 'ignored' }])
        await bob.block(target).then(() => advance('1s'));
      for (const target of ['carol', 'mallory']) await bob.unblock(target);
      expect(lists.values).to.eql([[], ['mallory'], ['mallory', { groupId }], [{ groupId }]]);
      expect(blockedOn(await bob.restart())).to.eql([{ groupId }]);
      const codes = await Promise.all(['bob', '', 7, { groupId: 'none' }].map((target) => codeOf(bob.block(target))));
      expect(codes).to.eql(['INVALID_ARGUMENT', 'INVALID_ARGUMENT', 'INVALID_ARGUMENT', 'UNKNOWN_GROUP']);
    }));

  it('is the same on all own devices, whatever each did while apart', () =>
    withDevices(async ({ devices, link, settle, offline, advance, jumpWallClock }) => {
      const [phone, mallory] = await devices('bob mallory');
      await Promise.all(['a', 'b', 'mallory'].map((name) => phone.block(name)));
      await mallory.send('bob', 'hi');
      const laptop = await link(phone);
      expect(blockedOn(laptop)).to.eql(blockedOn(phone));
      const linkCode = await phone.devices.createLinkCode();
      await settle();

      const online = offline('bob');
      jumpWallClock(laptop.client, '-1h');
      await Promise.all([laptop.unblock('a'), laptop.block('c'), phone.unblock('b'), phone.block('d')]);
      await advance('1s');
      await phone.block('b');
      online();
      await advance('1m');
      const tablet = await link(phone, { linkCode });
      await mallory.send('bob', 'hi');
      await settle();

      for (const device of [phone, laptop, tablet]) {
        expect(blockedOn(device)).to.have.members(['b', 'c', 'd', 'mallory']).and.to.eql(blockedOn(phone));
        expect(device.bodies()).to.eql([]);
      }
    }));

  it('reaches a device whose full mailbox missed the change', () =>
    withDevices(
      async ({ devices, link, settle, advance }) => {
        const [phone, carol] = await devices('bob carol');
        const [laptop, tablet] = [await link(phone), await link(phone)];
        // Each has heard from each, so none is sent the list for being new.
        for (const device of [phone, laptop, tablet]) await device.send('carol', 'hi').then(settle);
        await laptop.stop();
        for (let count = 0; count < 5; count++) await carol.send('bob', 'filler').then(settle);
        await phone.block('mallory');
        await advance('1m');
        expect(blockedOn(await laptop.restart({ autoStart: false }))).to.eql([]);
        laptop.startRelaySubscription();
        await advance('2m');
        expect(blockedOn(laptop)).to.eql(['mallory']);
      },
      { relay: { limits: { mailboxMessages: 5 } } },
    ));

  it('follows the later command, even if that changed nothing on its own device', () =>
    withDevices(async ({ device, link, settle }) => {
      const phone = await device('bob');
      await phone.block('mallory');
      const laptop = await link(phone);
      await settle();
      await laptop.stop();
      await Promise.all([phone.unblock('mallory'), phone.block('carol')]);
      await settle();
      await Promise.all([laptop.block('mallory'), laptop.unblock('carol')]);
      laptop.startRelaySubscription();
      await settle();
      expect([blockedOn(phone), blockedOn(laptop)]).to.eql([['mallory'], ['mallory']]);
    }));

  it('is not shown to the Relay', () =>
    withDevices(async ({ devices, link, settle, record, traffic }) => {
      const [bob] = await devices('bob mallory');
      await link(bob);
      const requests = record(traffic({ client: 'bob' }));
      await bob.block('mallory');
      await settle();
      expect(requests.values).not.to.eql([]);
      expect(JSON.stringify(requests.values)).not.to.match(new RegExp(`mallory|${accountIdOf('mallory')}`));
    }));

  it('[V7] travels in an archive, which undoes no later unblock', () =>
    withHistories(async ({ device, link, settle }) => {
      const bob = await device('bob');
      const names = Array.from({ length: 250 }, (_, index) => `spam${index}`);
      await Promise.all(names.map((name) => bob.block(name)));
      const archive = await exported(bob);
      const reinstalled = await device('bob');
      const laptop = await link(reinstalled);
      await imported(reinstalled, archive);
      await reinstalled.unblock('spam0');
      await imported(reinstalled, archive);
      await settle();
      for (const each of [reinstalled, laptop]) expect(blockedOn(each)).to.have.members(names.slice(1));
    }));
});
