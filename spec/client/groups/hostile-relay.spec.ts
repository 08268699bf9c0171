import { expect } from 'chai';
import { accountIdOf } from '../../../src/wire/account-name.js';
import { codeOf, failureOf, forge, recipientsOf, secretsOf, withDevices } from './support.js';

const entryOf = (device) => ({ account: device.account, identityKey: secretsOf(device).identityKey });
const membersAt = async (device, { groupId }) => (await device.groups.get(groupId))?.members;

/** Has the Relay store `revision` as the next one, in the place of a change that an admin asks for. */
async function slipIn({ intercept }, admin, { groupId }, revision, added) {
  intercept({ route: 'groups/change', times: 1 }, async ({ body }, forward) => {
    await forward({ ...body, revision });
  });
  expect(await codeOf(admin.groups.addMembers(groupId, [added.account]))).to.equal('GROUP_STATE_INVALID');
}

/** Bob's app goes on as if he had never been removed. */
function keepInTheDark({ intercept }, bob) {
  intercept({ client: bob.client, route: 'groups/history' }, { body: { revisions: [], more: false } });
  return bob.restart({ sealedSender: 'disabled', autoStart: false });
}

describe('A group on a hostile Relay', () => {
  it('[K8] sends nothing to an account that only the Relay counts as a member', () =>
    withDevices(async ({ devices, group, intercept, record, traffic, settle }) => {
      const [alice, bob, mallory] = await devices('alice bob mallory');
      const malloryId = accountIdOf('mallory');
      intercept({ route: 'groups/change' }, async ({ body }: any, forward) => {
        await forward({ ...body, added: [...body.added, malloryId] });
      });
      const requests = record(traffic({ route: ['sealed', 'delivery', 'keys/claim'] }));
      const to = await group(alice, [bob]);
      await alice.send(to, 'secret');
      await settle();

      expect(JSON.stringify(requests.values)).not.to.include(malloryId);
      const post = requests.values.find(({ route }) => route === 'sealed/group');
      expect(recipientsOf(post)).to.have.all.keys(accountIdOf('alice'), accountIdOf('bob'));
      expect([bob.bodies(), mallory.got, await mallory.groups.list()]).to.eql([['secret'], [], []]);
    }));

  it('[K8] passes over a forged addition, even one made with the help of a member, and the group goes on', () =>
    withDevices(async (world) => {
      const [alice, bob, carol, dave, mallory] = await world.devices('alice bob carol dave mallory');
      const to = await world.group(alice, [bob, carol]);
      const asAlice = { ...secretsOf(bob), accountId: accountIdOf('alice') };
      const withHerKey = { ...asAlice, identityKey: secretsOf(alice).identityKey };
      for (const signer of [secretsOf(bob), secretsOf(mallory), asAlice, withHerKey])
        await slipIn(world, alice, to, forge(alice, to, signer, { add: [entryOf(mallory)] }), mallory);
      await slipIn(world, alice, to, Buffer.alloc(200).toString('base64'), mallory);
      await carol.send(to, 'secret');
      expect(await membersAt(carol, to)).to.eql(['alice', 'bob', 'carol']);
      expect(carol.faults).to.eql(['GROUP_STATE_INVALID']);

      // Dave has never met Alice's key, so only his invitation tells the true chain from the forged one.
      await alice.groups.addMembers(to.groupId, ['dave']);
      await world.settle();
      await dave.send(to, 'hello');
      await world.settle();
      expect(await membersAt(dave, to)).to.eql(['alice', 'bob', 'carol', 'dave']);
      expect([alice.bodies(), mallory.got]).to.eql([['secret', 'hello'], []]);
    }));

  it('[K8] does not let the Relay bring a member back by repeating the revision that added them', () =>
    withDevices(async (world) => {
      const [alice, bob, carol] = await world.devices('alice bob carol');
      const to = await world.group(alice, [carol]);
      const changes = world.record(world.traffic({ route: 'groups/change' }));
      await alice.groups.addMembers(to.groupId, ['bob']);
      await alice.groups.removeMembers(to.groupId, ['bob']);
      await slipIn(world, alice, to, (changes.values[0].body as any).revision, bob);
      await carol.send(to, 'secret');
      await world.settle();
      expect([await membersAt(carol, to), alice.bodies(), bob.got]).to.eql([['alice', 'carol'], ['secret'], []]);
    }));

  it('[K8] holds back every send from the first message that names a hidden removal, until the Relay shows it', () =>
    withDevices(async ({ devices, group, intercept, settle, advance }) => {
      const [alice, bob, carol] = await devices('alice bob carol');
      const to = await group(alice, [bob, carol]);
      await carol.send(to, 'before');
      const show = intercept({ client: 'carol', route: 'groups/history' }, { body: { revisions: [], more: false } });
      const swallow = intercept({ client: 'alice', route: ['sealed/send', 'delivery/send'] }, ({ body }: any) => ({
        body: { results: body.posts.map(() => ({})) },
      }));
      await alice.groups.removeMembers(to.groupId, ['bob']);
      swallow();
      await settle();
      expect(carol.faults).to.eql([]);
      await alice.send(to, 'he is gone');
      await settle();

      expect(carol.faults).to.eql(['GROUP_STATE_INVALID']);
      const held = await failureOf(carol.send(to, 'secret'));
      expect(held).to.include({ code: 'GROUP_STATE_INVALID', pending: true });
      expect(held.message).to.include('"alice"');
      expect(await codeOf(carol.send(to, 'typing', { ephemeral: true }))).to.equal('GROUP_STATE_INVALID');
      await carol.restart();
      await advance('5m');
      expect(alice.bodies()).to.eql(['before']);

      show();
      await advance('1m');
      expect([alice.bodies(), bob.bodies()]).to.eql([['before', 'secret'], ['before']]);
    }));

  it('[K8] notices when a removed admin and the Relay show it another revision in place of the removal', () =>
    withDevices(async ({ devices, group, intercept, settle, wallNow }) => {
      const [alice, bob, carol, mallory] = await devices('alice bob carol mallory');
      const to = await group(alice, [carol], [bob]);
      const fork = { revision: forge(bob, to, secretsOf(bob), { add: [entryOf(mallory)] }), at: wallNow() };
      intercept({ client: 'carol', route: 'groups/history' }, ({ body }: any) => ({
        body: { revisions: body.after === 1 ? [fork] : [], more: false },
      }));
      await alice.groups.removeMembers(to.groupId, ['bob']);
      await settle();

      expect(await codeOf(carol.send(to, 'secret'))).to.equal('GROUP_STATE_INVALID');
      await settle();
      expect([bob.got, mallory.got]).to.eql([[], []]);
    }));

  it("[K8] refuses a removed member's message, also when the Relay dates it before the removal", () =>
    withDevices(async (world) => {
      const [alice, bob, carol] = await world.devices('alice bob carol');
      const to = await world.group(alice, [bob, carol]);
      await keepInTheDark(world, bob);
      world.intercept({ client: 'carol', route: 'groups/history' }, async (_, forward) => {
        const { revisions } = (await forward()).body as any;
        return { body: { revisions: revisions.map((entry) => ({ ...entry, at: entry.at + 1e9 })), more: false } };
      });
      await alice.groups.removeMembers(to.groupId, ['bob']);
      await world.settle();
      await bob.send(to, 'still here');
      await world.settle();

      for (const { got, faults } of [alice, carol]) expect([got, faults]).to.eql([[], ['NOT_A_MEMBER']]);
    }));

  it('[K8] refuses the message of one who was never a member, though they have the key', () =>
    withDevices(async (world) => {
      const [alice, bob, mallory] = await world.devices('alice bob mallory');
      const to = await world.group(alice, [bob]);
      const state = bob.tables().groups.get(to.groupId);
      const members = { ...state.members, [accountIdOf('mallory')]: { ...entryOf(mallory), admin: false } };
      mallory.tables().groups.set(to.groupId, { ...state, members });
      await keepInTheDark(world, mallory);
      const ephemerals = world.record(alice.ephemeral$);
      await mallory.send(to, 'hello');
      await mallory.send(to, 'typing', { ephemeral: true });
      await world.settle();

      expect([alice.got, ephemerals.values, alice.faults]).to.eql([[], [], ['NOT_A_MEMBER', 'NOT_A_MEMBER']]);
    }));

  it('[K8] goes on once an admin has removed a member who names a revision that does not exist', () =>
    withDevices(async (world) => {
      const [alice, bob, carol] = await world.devices('alice bob carol');
      const to = await world.group(alice, [bob, carol]);
      const { groups } = bob.tables();
      groups.set(to.groupId, { ...groups.get(to.groupId), hashes: ['x'.repeat(43)] });
      await bob.send(to, 'freeze');
      await world.settle();
      expect(await codeOf(carol.send(to, 'thaw'))).to.equal('GROUP_STATE_INVALID');

      await alice.groups.removeMembers(to.groupId, ['bob']);
      await world.advance('1m');
      expect([alice.bodies(), bob.got]).to.eql([['freeze', 'thaw'], []]);
    }));
});
