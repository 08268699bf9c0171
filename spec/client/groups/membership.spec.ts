import { expect } from 'chai';
import { codeOf, failureOf, withDevices } from './support.js';

const membersAt = async (device, { groupId }) => (await device.groups.get(groupId)).members;

describe('Group membership', () => {
  it('shows every device of every member the group, and the Relay no title or name', () =>
    withDevices(async ({ devices, link, record, traffic, settle }) => {
      const [alice, bob, carol] = await devices('alice bob carol');
      const all = [alice, bob, carol, await link(alice), await link(bob)];
      const changes = all.map(({ groups }) => record(groups.changes$));
      const requests = record(traffic({ route: 'groups/change' }));

      const made = await alice.groups.create({ title: 'Climbers 🧗', members: [' Bob', 'bob'], admins: ['carol'] });
      await settle();

      expect(made).to.eql({
        groupId: made.groupId,
        title: 'Climbers 🧗',
        members: ['alice', 'bob', 'carol'],
        admins: ['alice', 'carol'],
        isMember: true,
      });
      for (const { values } of changes) expect(values).to.eql([made]);
      for (const { groups, faults } of all) expect([await groups.list(), faults]).to.eql([[made], []]);
      const { body } = requests.values[0] as any;
      expect(JSON.stringify(body) + Buffer.from(body.revision, 'base64')).not.to.match(/Climbers|alice/);
    }));

  it('refuses what cannot be done, with the reason, and changes nothing', () =>
    withDevices(async ({ devices, group }) => {
      const [alice, bob, carol] = await devices('alice bob carol');
      const { groupId } = await group(alice, [bob]);
      const crowd = Array.from({ length: 1000 }, (_, index) => `user${index}`);
      const create = (options) => () => alice.groups.create({ title: '', members: [], ...options });
      const refusals: [string, () => unknown][] = [
        ['INVALID_ARGUMENT', () => alice.groups.create()],
        ['INVALID_ARGUMENT', create({ title: 'x'.repeat(257) })],
        ['INVALID_ARGUMENT', create({ members: 'bob' })],
        ['INVALID_ARGUMENT', create({ members: [''] })],
        ['INVALID_ARGUMENT', create({ owners: [] })],
        ['INVALID_ARGUMENT', () => alice.groups.leave(7)],
        ['UNKNOWN_ACCOUNT', create({ members: ['bob', 'nobody'] })],
        ['UNKNOWN_ACCOUNT', () => alice.groups.addMembers(groupId, ['carol', 'nobody'])],
        ['GROUP_FULL', create({ members: crowd })],
        ['GROUP_FULL', () => alice.groups.addMembers(groupId, crowd.slice(1))],
        ['NOT_AN_ADMIN', () => bob.groups.addMembers(groupId, ['carol'])],
        ['NOT_AN_ADMIN', () => bob.groups.removeMembers(groupId, ['alice'])],
        ['NOT_A_MEMBER', () => alice.groups.removeMembers(groupId, ['carol'])],
        ['UNKNOWN_GROUP', () => carol.groups.leave(groupId)],
        ['UNKNOWN_GROUP', () => carol.send({ groupId }, 'hi')],
      ];
      for (const [code, command] of refusals) expect(await codeOf(command()), String(command)).to.equal(code);

      expect((await alice.groups.list()).map(({ members }) => members)).to.eql([['alice', 'bob']]);
      expect(await carol.groups.get(groupId)).to.equal(undefined);
      expect((await alice.groups.create({ title: 'x'.repeat(256), members: [] })).title).to.have.length(256);
    }));

  it('tells a member of their removal, and takes them back later', () =>
    withDevices(async ({ devices, group, settle }) => {
      const [alice, bob, carol] = await devices('alice bob carol');
      const to = await group(alice, [bob, carol]);
      await alice.groups.removeMembers(to.groupId, ['bob']);
      await carol.send(to, 'while he is out');
      await settle();
      expect(await bob.groups.get(to.groupId)).to.include({ isMember: false });
      expect(await codeOf(bob.send(to, 'hello?'))).to.equal('NOT_A_MEMBER');

      await alice.groups.addMembers(to.groupId, ['bob']);
      await carol.send(to, 'welcome back');
      await settle();
      await bob.send(to, 'thanks');
      await settle();
      expect([bob.bodies(), carol.bodies(), bob.faults]).to.eql([['welcome back'], ['thanks'], []]);
    }));

  it('makes the member of longest standing an admin when the last one leaves', () =>
    withDevices(async ({ devices, group, settle }) => {
      const [alice, bob, carol] = await devices('alice bob carol');
      const to = await group(alice, [carol, bob]);
      await alice.groups.leave(to.groupId);
      await bob.groups.leave(to.groupId);
      await settle();
      expect(await carol.groups.get(to.groupId)).to.deep.include({ members: ['carol'], admins: ['carol'] });
      expect(await carol.send(to, 'alone')).to.include({ recipientDeviceCount: 0 });
      await carol.groups.leave(to.groupId);
      expect(await membersAt(carol, to)).to.eql([]);
    }));

  it('lets two admins who change it at once both succeed', () =>
    withDevices(
      async ({ devices, group, settle }) => {
        const [alice, bob, carol, dave] = await devices('alice bob carol dave');
        const to = await group(alice, [carol], [bob]);
        await bob.safetyNumber('dave');
        await Promise.all([
          alice.groups.removeMembers(to.groupId, ['carol']),
          bob.groups.addMembers(to.groupId, ['dave']),
        ]);
        await settle();
        for (const device of [alice, bob, dave])
          expect([await membersAt(device, to), device.faults]).to.eql([['alice', 'bob', 'dave'], []]);
        expect(await carol.groups.get(to.groupId)).to.include({ isMember: false });

        const duel = await Promise.allSettled([
          alice.groups.removeMembers(to.groupId, ['bob']),
          bob.groups.removeMembers(to.groupId, ['alice']),
        ]);
        expect(duel.map((outcome: any) => outcome.reason?.code ?? 'won')).to.have.members(['won', 'NOT_A_MEMBER']);
      },
      { latency: '10ms' },
    ));

  it('never conflicts with its own changes, and gives a clear conflict after losing five times', () =>
    withDevices(async ({ devices, group, intercept, record, traffic }) => {
      const [alice, ...others] = await devices('alice b c d e f g h');
      const to = await group(alice, others);
      await Promise.all(others.map(({ account }) => alice.groups.removeMembers(to.groupId, [account])));
      expect(await membersAt(alice, to)).to.eql(['alice']);

      const tries = record(traffic({ route: 'groups/change' }));
      intercept({ route: 'groups/change' }, { status: 409, code: 'GROUP_CONFLICT' });
      expect(await codeOf(alice.groups.addMembers(to.groupId, ['b']))).to.equal('GROUP_CONFLICT');
      expect(tries.values).to.have.length(5);
    }));

  it('finishes each change whose answer was lost when it is repeated, after a crash too', () =>
    withDevices(async ({ devices, group, intercept, crash, settle }) => {
      const [alice, bob, carol, dave] = await devices('alice bob carol dave');
      const to = await group(alice, [bob, carol]);
      for (const [device, change, members] of [
        [alice, () => alice.groups.addMembers(to.groupId, ['dave']), ['alice', 'bob', 'carol', 'dave']],
        [alice, () => alice.groups.removeMembers(to.groupId, ['bob']), ['alice', 'carol', 'dave']],
        [carol, () => carol.groups.leave(to.groupId), ['alice', 'dave']],
      ]) {
        intercept({ route: 'groups/change', times: 1 }, 'response-lost');
        expect(await failureOf(change())).to.include({ code: 'RELAY_UNREACHABLE', retryable: true });
        crash(device.client);
        await device.restart();
        await change();
        await settle();
        expect(await membersAt(dave, to)).to.eql(members);
      }
      expect(dave.tables().groups.get(to.groupId).revision).to.equal(4);
    }));

  it('[K8] honours a removal whose answer was lost at the next send', () =>
    withDevices(async ({ devices, group, intercept, settle }) => {
      const [alice, bob, carol] = await devices('alice bob carol');
      const to = await group(alice, [bob, carol]);
      await alice.send(to, 'before');
      intercept({ route: 'groups/change', times: 1 }, 'response-lost');
      await failureOf(alice.groups.removeMembers(to.groupId, ['bob']));
      await alice.send(to, 'after');
      await settle();
      expect([bob.bodies(), carol.bodies()]).to.eql([['before'], ['before', 'after']]);
      expect(await bob.groups.get(to.groupId)).to.include({ isMember: false });
    }));

  it('catches a member up who was offline through several changes, with what was said meanwhile', () =>
    withDevices(async ({ devices, group, offline, advance, settle }) => {
      const [alice, bob, carol, dave, erin] = await devices('alice bob carol dave erin');
      const to = await group(alice, [bob, carol]);
      const online = offline(bob.client);
      await carol.send(to, 'carol, before she goes');
      await alice.groups.addMembers(to.groupId, ['dave']);
      await settle();
      await dave.send(to, 'dave, passing through');
      await alice.groups.removeMembers(to.groupId, ['carol']);
      await dave.groups.leave(to.groupId);
      await alice.groups.addMembers(to.groupId, ['erin']);
      await settle();
      await erin.send(to, 'erin');
      await bob.enqueue(to, 'written offline');
      online();
      await advance('2m');

      expect(bob.bodies()).to.eql(['carol, before she goes', 'dave, passing through', 'erin']);
      expect(await membersAt(bob, to)).to.eql(['alice', 'bob', 'erin']);
      const readers = [alice, carol, dave, erin].filter((device) => device.bodies().includes('written offline'));
      expect(readers.map(({ account }) => account)).to.eql(['alice', 'erin']);
    }));

  it('gives a device linked later the groups, those joined while its code waited too', () =>
    withDevices(async ({ devices, device, group, settle, offline }) => {
      const [alice, bob] = await devices('alice bob');
      const early = await group(alice, [bob]);
      await alice.send(early, 'before the link');
      const linkCode = await bob.devices.createLinkCode();
      const late = await group(alice, [bob]);
      const online = offline(bob.client);
      const laptop = await device('bob', { linkCode });
      const groupIds = async () => (await laptop.groups.list()).map(({ groupId }) => ({ groupId }));
      expect(await groupIds()).to.eql([early]);
      online();
      await settle();
      expect(await groupIds()).to.eql([early, late]);

      await alice.send(early, 'after the link');
      await laptop.send(late, 'from the laptop');
      await settle();
      expect([laptop.bodies(), laptop.faults]).to.eql([['after the link'], []]);
      expect(alice.bodies()).to.eql(['from the laptop']);
      expect(bob.got.at(-1)).to.include({ body: 'from the laptop', sentTo: late.groupId });
    }));
});
