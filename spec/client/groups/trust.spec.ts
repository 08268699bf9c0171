import { expect } from 'chai';
import { firstValueFrom } from 'rxjs';
import { accountIdOf } from '../../../src/wire/account-name.js';
import { codeOf, failureOf, forge, secretsOf, withDevices } from './support.js';

const entryOf = (device) => ({ account: device.account, identityKey: secretsOf(device).identityKey });
const membersAt = async (device, { groupId }) => (await device.groups.get(groupId))?.members;
const pinAt = (device, account) => device.tables().contacts.get(accountIdOf(account))?.identityKey;

/** Has the Relay store `revision` in the place of the change that `act` asks for. */
async function slipIn({ intercept }, revision, act) {
  intercept({ route: 'groups/change', times: 1 }, async ({ body }, forward) => {
    await forward({ ...body, revision });
  });
  // Leaving still succeeds, on the device itself.
  await act().catch((error) => expect(error.code).to.equal('GROUP_STATE_INVALID'));
}

/** Counts the revisions that a device downloads. */
function downloads({ intercept }, { client }) {
  const seen = { count: 0 };
  intercept({ client, route: 'groups/history' }, async (_, forward) => {
    seen.count += (await forward()).body.revisions?.length ?? 0;
  });
  return seen;
}

function claimRevision(device, { groupId }, letter) {
  const group = device.tables().groups.get(groupId);
  device.tables().groups.set(groupId, { ...group, hashes: [...group.hashes, letter.repeat(43)] });
}

describe('Whom a group believes', () => {
  it("[K8] not an admin's old key, once the new one is trusted", () =>
    withDevices(async (world) => {
      const [alice, bob, carol, mallory] = await world.devices('alice bob carol mallory');
      const to = await world.group(alice, [bob, carol]);
      const stolen = forge(alice, to, secretsOf(alice), { add: [entryOf(mallory)] });
      await (await world.device('alice')).send('bob', 'new me');
      await bob.trustIdentity(await firstValueFrom(bob.identityChanges$));
      await slipIn(world, stolen, () => carol.groups.leave(to.groupId));
      await bob.send(to, 'secret');
      await world.settle();
      expect(await membersAt(bob, to)).to.eql(['alice', 'bob', 'carol']);
      expect(mallory.sql.all('SELECT seq FROM received')).to.eql([]);
    }));

  for (const [answer, members] of [
    ['trustIdentity', ['alice', 'bob', 'carol', 'dave']],
    ['rejectIdentity', ['alice', 'bob', 'carol']],
  ] as const) {
    it(`[K8] not an admin's key that was only taken on first use, until the app answers with ${answer}`, () =>
      withDevices(async ({ devices, device, group, settle }) => {
        const [alice, bob, carol] = await devices('alice bob carol dave');
        const to = await group(alice, [bob], [carol]);
        await alice.restart({ identityPolicy: 'trust-and-report' });
        const newCarol = await device('carol');
        await alice.send(to, 'here is the group');
        await settle();
        await newCarol.groups.addMembers(to.groupId, ['dave']);
        await settle();
        expect(await membersAt(bob, to)).to.eql(['alice', 'bob', 'carol']);
        await bob[answer](await firstValueFrom(bob.identityChanges$));
        const outcome = await bob.send(to, 'answered').then(
          () => 'sent',
          ({ code }) => code,
        );
        expect(await membersAt(bob, to)).to.eql(members);
        expect(outcome).to.equal(answer === 'trustIdentity' ? 'sent' : 'GROUP_STATE_INVALID');
      }));
  }

  it("[K2] not a stranger's word on a contact's key", () =>
    withDevices(async ({ devices, group, settle }) => {
      const [alice, carol, mallory] = await devices('alice carol mallory');
      mallory.tables().contacts.set({ ...entryOf(mallory), accountId: accountIdOf('carol'), name: 'carol' });
      const to = await group(mallory, [alice, carol]);
      await alice.groups.leave(to.groupId);
      await carol.send('alice', 'hello');
      await settle();
      expect([alice.bodies(), pinAt(alice, 'carol')]).to.eql([['hello'], entryOf(carol).identityKey]);
    }));

  for (const [how, options, sendOptions] of [
    ['shared', {}, {}],
    ['pairwise', { sealedSender: 'disabled' }, {}],
    ['ephemeral', {}, { ephemeral: true }],
  ] as const) {
    it(`[K2] the admin's word before the Relay's, from our first ${how} send`, () =>
      withDevices(async ({ devices, device, group }) => {
        const [alice, bob, carol] = await devices('alice bob carol', options);
        const to = await group(alice, [bob, carol]);
        await device('carol');
        const { skipped } = await bob.send(to, 'one', sendOptions);
        expect(skipped).to.eql([{ account: 'carol', code: 'UNTRUSTED_IDENTITY' }]);
      }));
  }
});

describe("A group's history", () => {
  for (const kind of ['junk', 'in doubt']) {
    it(`is not fetched again for each message that names an unknown revision, when its end is ${kind}`, () =>
      withDevices(async (world) => {
        const [alice, mallory, dave] = await world.devices('alice mallory dave');
        const to = await world.group(mallory, [alice]);
        const signer = { ...secretsOf(dave), accountId: accountIdOf('mallory') };
        const revision = kind === 'junk' ? Buffer.alloc(99).toString('base64') : forge(mallory, to, signer, {});
        await slipIn(world, revision, () => mallory.groups.addMembers(to.groupId, ['dave']));
        claimRevision(mallory, to, 'A');
        const seen = downloads(world, alice);
        for (const body of 'abc') await mallory.send(to, body);
        await world.settle();
        expect([alice.bodies(), seen.count]).to.eql([['a', 'b', 'c'], 1]);
      }));
  }

  it('is not fetched again for an invitation that has failed', () =>
    withDevices(async (world) => {
      const [alice, mallory] = await world.devices('alice mallory');
      await alice.stopRelaySubscription();
      const to = await world.group(mallory, [alice]);
      const dropInvitation = world.intercept(
        { client: alice.client, route: 'groups/history', times: 1 },
        { body: { revisions: [], more: false } },
      );
      alice.startRelaySubscription();
      await world.settle();
      dropInvitation();
      const seen = downloads(world, alice);
      for (const letter of 'ABC') {
        claimRevision(mallory, to, letter);
        await mallory.send(to, letter);
      }
      await world.settle();
      // Once to see that there is something, and once to judge it.
      expect([alice.faults, seen.count]).to.eql([Array(3).fill('NOT_A_MEMBER'), 2]);
    }));

  it('[K8] stops sends and changes at a newer version that an admin signed, and at no other', () =>
    withDevices(async (world) => {
      const [alice, bob, carol] = await world.devices('alice bob carol dave');
      const to = await world.group(alice, [bob, carol]);
      const newer = (by) => forge(alice, to, secretsOf(by), { version: 2, add: 'of another shape' });
      const addDave = () => alice.groups.addMembers(to.groupId, ['dave']);
      await slipIn(world, newer(carol), addDave);
      await bob.send(to, 'one');
      await slipIn(world, newer(alice), addDave);

      expect(await failureOf(bob.send(to, 'two'))).to.include({ code: 'UPGRADE_REQUIRED', pending: true });
      expect(await codeOf(bob.send(to, 'typing', { ephemeral: true }))).to.equal('UPGRADE_REQUIRED');
      expect(await codeOf(bob.groups.leave(to.groupId))).to.equal('UPGRADE_REQUIRED');
      await world.settle();
      expect(carol.bodies()).to.eql(['one']);
    }));
});
