import { expect } from 'chai';
import { firstValueFrom } from 'rxjs';
import { codeOf, failureOf, opens, senderKeysOf, unsealed, withDevices } from './support.js';

const trustNext = async (device) => device.trustIdentity(await firstValueFrom(device.identityChanges$));

describe('A group member who reinstalls', () => {
  it('[K2] is skipped until trusted, without failing the others, and then has the group again', () =>
    withDevices(async ({ devices, device, group, settle, record, traffic }) => {
      const [alice, bob, carol] = await devices('alice bob carol');
      const to = await group(alice, [bob, carol]);
      await carol.safetyNumber('bob');
      const posts = record(traffic({ route: 'sealed/group' }));
      await alice.send(to, 'one');
      await settle();
      const oldKeys = senderKeysOf(bob);
      const newBob = await device('bob');

      for (const body of ['two', 'three']) {
        expect(await alice.send(to, body)).to.deep.include({
          recipientDeviceCount: 1,
          skipped: [{ account: 'bob', code: 'UNTRUSTED_IDENTITY' }],
        });
      }
      expect(await opens(oldKeys, await unsealed(posts.values.at(-1), carol))).to.equal(false);
      await trustNext(alice);
      expect(await alice.send(to, 'four')).not.to.have.property('skipped');
      await settle();
      await newBob.send(to, 'I am back');
      await settle();

      expect([newBob.bodies(), alice.bodies()]).to.eql([['four'], ['I am back']]);
      expect(carol.bodies()).to.eql(['one', 'two', 'three', 'four']);
      await trustNext(carol);
      await settle();
      expect(carol.bodies().at(-1)).to.equal('I am back');
    }));

  it('can leave before everybody has trusted them, and holds nobody up', () =>
    withDevices(async ({ devices, device, group, settle }) => {
      const [alice, bob, carol] = await devices('alice bob carol', { identityPolicy: 'trust-and-report' });
      const to = await group(alice, [bob, carol]);
      await carol.restart({ identityPolicy: 'block' });
      const newBob = await device('bob');
      await alice.send(to, 'one');
      await settle();
      await newBob.groups.leave(to.groupId);
      await settle();

      expect(await carol.send(to, 'two')).not.to.have.property('skipped');
      expect((await carol.groups.get(to.groupId)).members).to.eql(['alice', 'carol']);
      expect(carol.faults).to.eql([]);
    }));

  it("[K8] as an admin, changes the group once trusted; until then its mail waits, and nobody's is lost", () =>
    withDevices(async ({ devices, device, group, settle, advance }) => {
      const [alice, bob, carol, dave] = await devices('alice bob carol dave');
      const to = await group(alice, [carol], [bob]);
      await carol.restart({ identityPolicy: 'trust-and-report' });
      const newAlice = await device('alice');
      await carol.send(to, 'carol');
      await settle();
      await newAlice.groups.addMembers(to.groupId, ['dave']);
      await settle();
      await dave.send(to, 'dave');
      await settle();

      expect((await bob.groups.get(to.groupId)).members).to.eql(['alice', 'carol', 'bob']);
      expect(await failureOf(bob.send(to, 'bob'))).to.include({ code: 'UNTRUSTED_IDENTITY', pending: true });
      expect(await codeOf(bob.groups.removeMembers(to.groupId, ['carol']))).to.equal('UNTRUSTED_IDENTITY');
      await trustNext(bob);
      await advance('3m');

      expect(bob.bodies()).to.eql(['carol', 'dave']);
      expect([carol.bodies(), dave.bodies()]).to.eql([['dave', 'bob'], ['bob']]);
      for (const { faults } of [bob, carol, dave]) expect(faults).not.to.include('GROUP_STATE_INVALID');
    }));

  it('[K8] as an admin, twice, is followed by a member who never saw the key in between', () =>
    withDevices(async ({ devices, device, group, settle, offline, advance }) => {
      const [alice, bob, carol] = await devices('alice bob carol dave erin', { identityPolicy: 'trust-and-report' });
      const to = await group(alice, [bob, carol]);
      await bob.stopRelaySubscription();
      const online = offline(bob.client);
      for (const newcomer of ['dave', 'erin']) {
        const newAlice = await device('alice');
        await carol.send(to, 'here is the group');
        await settle();
        await newAlice.groups.addMembers(to.groupId, [newcomer]);
        await settle();
      }
      online();
      await bob.send(to, 'caught up');
      await advance('1m');
      expect((await bob.groups.get(to.groupId)).members).to.eql(['alice', 'bob', 'carol', 'dave', 'erin']);
      expect(carol.bodies()).to.eql(['caught up']);
    }));
});
