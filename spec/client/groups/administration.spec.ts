import { expect } from 'chai';
import { firstValueFrom } from 'rxjs';
import { accountIdOf } from 'sealstream/relay';
import { codeOf, withDevices } from './support.js';

const trustNext = async (device) => device.trustIdentity(await firstValueFrom(device.identityChanges$));

describe("A group's admins", () => {
  it('rename it, promote and demote, and every member follows', () =>
    withDevices(async ({ devices, group, settle, record }) => {
      const [alice, bob, carol] = await devices('alice bob carol');
      const to = await group(alice, [bob, carol]);
      const { groupId } = to;
      const changes = record(carol.groups.changes$);
      for (const change of [
        () => alice.groups.rename(groupId, '\0'.repeat(256)),
        () => alice.groups.promote(groupId, ['Bob', 'alice']),
        () => bob.groups.rename(groupId, ''),
        () => bob.groups.demote(groupId, ['alice', 'carol']),
      ]) {
        for (let count = 0; count < 2; count++) await change();
        await settle();
      }
      expect(changes.values.map(({ title, admins, members }: any) => [title.length, admins, members.length])).to.eql([
        [256, ['alice'], 3],
        [256, ['alice', 'bob'], 3],
        [0, ['alice', 'bob'], 3],
        [0, ['bob'], 3],
      ]);

      expect(await codeOf(alice.groups.rename(groupId, 'Mine'))).to.equal('NOT_AN_ADMIN');
      await Promise.all([alice.send(to, 'still here'), carol.send(to, 'good')]);
      await settle();
      expect([alice.bodies(), carol.bodies(), alice.faults, bob.faults, carol.faults]).to.eql([
        ['good'],
        ['still here'],
        [],
        [],
        [],
      ]);
    }));

  it('are never all gone, not even when two step down at once', () =>
    withDevices(async ({ devices, group, settle }) => {
      const [alice, bob, carol] = await devices('alice bob carol');
      const { groupId } = await group(alice, [carol], [bob]);
      expect(await codeOf(alice.groups.demote(groupId, ['alice', 'bob']))).to.equal('LAST_ADMIN');
      const outcomes = await Promise.allSettled(
        [alice, bob].map(({ groups, account }) => groups.demote(groupId, [account])),
      );
      await settle();
      expect(outcomes.map(({ reason }: any) => reason?.code)).to.have.members([undefined, 'LAST_ADMIN']);
      expect((await carol.groups.get(groupId)).admins).to.have.length(1);
    }));

  it('are told what is wrong with a change', () =>
    withDevices(async ({ devices, group }) => {
      const [alice, bob] = await devices('alice bob carol');
      const { groupId } = await group(alice, [bob]);
      const refusals = {
        INVALID_ARGUMENT: [alice.groups.rename(groupId, 'x'.repeat(257)), alice.groups.promote(groupId, 'bob')],
        NOT_A_MEMBER: [alice.groups.promote(groupId, ['carol']), alice.groups.demote(groupId, ['carol'])],
        NOT_AN_ADMIN: [bob.groups.promote(groupId, ['bob']), bob.groups.demote(groupId, ['alice'])],
        UNKNOWN_GROUP: [alice.groups.rename('none', '')],
      };
      await Promise.all(
        Object.entries(refusals).flatMap(([code, calls]) =>
          calls.map(async (call) => expect(await codeOf(call)).to.equal(code)),
        ),
      );
    }));

  it('lose no message that a demoted admin had sent, and a block of them does not make the demotion a joining', () =>
    withDevices(async ({ devices, group, settle }) => {
      const [alice, bob, carol] = await devices('alice bob carol');
      const to = await group(alice, [carol], [bob]);
      await carol.stop();
      await bob.block('alice');
      await bob.send(to, 'before');
      await alice.groups.demote(to.groupId, ['bob']);
      carol.startRelaySubscription();
      await settle();
      expect(carol.bodies()).to.eql(['before']);
      expect(await bob.groups.get(to.groupId)).to.deep.include({ isMember: true, admins: ['alice'] });
    }));

  it('[K2] get the group back after a reinstall, from the first member who trusts them, with nobody writing', () =>
    withDevices(async ({ devices, device, group, settle }) => {
      const [alice, bob, carol] = await devices('alice bob carol');
      const to = await group(alice, [bob, carol]);
      await group(bob, [alice]);
      const reinstalled = await device('alice');
      await settle();
      expect(await reinstalled.groups.list()).to.eql([]);

      await trustNext(bob);
      await settle();
      expect(await reinstalled.groups.list()).to.eql([
        { ...to, title: 'Climbers', members: ['alice', 'bob', 'carol'], admins: ['alice'], isMember: true },
      ]);
      await reinstalled.groups.rename(to.groupId, 'Back');
      await trustNext(carol);
      await settle();
      for (const member of [bob, carol]) expect(await member.groups.get(to.groupId)).to.include({ title: 'Back' });
    }));

  it('[K2] get nothing from a member who takes their new key on first use', () =>
    withDevices(async ({ devices, device, group, settle }) => {
      const [alice, bob] = await devices('alice bob');
      await group(alice, [bob]);
      bob.sql.run('DELETE FROM contacts WHERE account_id = ?', accountIdOf('alice'));
      bob.tables().keys.deleteSessions(accountIdOf('alice'));
      const reinstalled = await device('alice');
      await settle();
      expect(bob.tables().contacts.get(accountIdOf('alice'))).to.include({ name: 'alice' });
      expect(await reinstalled.groups.list()).to.eql([]);
    }));
});
