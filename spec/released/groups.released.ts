import { expect } from 'chai';
import { mixesOf } from './builds.js';
import { inDeployment } from './deployment.js';
import type { Device } from './device.js';
import { eventually } from './eventually.js';

/** Waits until each device has the group with these members and admins. */
async function agree(devices: Device[], groupId: string, members: string[], admins: string[]) {
  for (const { client, account } of devices) {
    await eventually(async () => {
      const group = await client.groups.get(groupId);
      expect(group, `the group of ${account}`).to.include({ title: 'Climbers', isMember: true });
      expect(group!.members).to.have.members(members);
      expect(group!.admins).to.have.members(admins);
    });
  }
}

/** Each device writes in turn, and all the others read it. */
async function talk(devices: Device[], groupId: string) {
  for (const sender of devices) {
    const body = `from ${sender.account}`;
    expect(await sender.client.send({ groupId }, body)).not.to.have.property('skipped');
    for (const reader of devices.filter((device) => device !== sender)) {
      const [message] = await reader.receives(body);
      expect([message.groupId, message.sender.account]).to.eql([groupId, sender.account]);
    }
  }
}

// Carol has the build of Alice, and Dave that of Bob.
for (const mix of mixesOf('relay', 'alice', 'bob')) {
  describe(`groups: ${mix.title}`, () => {
    const withGroup = (test) =>
      inDeployment(mix.relay, async (deployment) => {
        const alice = await deployment.device(mix.alice, 'alice');
        const bob = await deployment.device(mix.bob, 'bob');
        const carol = await deployment.device(mix.alice, 'carol');
        const { groupId } = await alice.client.groups.create({
          title: 'Climbers',
          members: ['carol'],
          admins: ['bob'],
        });
        await agree([alice, bob, carol], groupId, ['alice', 'bob', 'carol'], ['alice', 'bob']);
        await test({ alice, bob, carol, groupId, deployment });
      });

    it('carries messages, ephemeral messages and receipts between the members', () =>
      withGroup(async ({ alice, bob, carol, groupId }) => {
        await talk([alice, bob, carol], groupId);
        await talk([alice, bob, carol], groupId);

        await bob.connects();
        await alice.client.send({ groupId }, 'typing', { ephemeral: true });
        await eventually(() => expect(bob.ephemeral[0]).to.include({ body: 'typing', groupId }));

        const [message] = bob.messages;
        await bob.client.markRead([message]);
        await alice.getsReceipt('read', 'bob', message.clientMessageId);
      }));

    it('follows the changes of both admins, and the leaving of each', () =>
      withGroup(async ({ alice, bob, carol, groupId, deployment }) => {
        await talk([alice, bob, carol], groupId);
        const dave = await deployment.device(mix.bob, 'dave');
        await bob.client.groups.addMembers(groupId, ['dave']);
        await agree([alice, bob, carol, dave], groupId, ['alice', 'bob', 'carol', 'dave'], ['alice', 'bob']);
        await talk([alice, bob, carol, dave], groupId);

        await alice.client.groups.removeMembers(groupId, ['carol']);
        await agree([alice, bob, dave], groupId, ['alice', 'bob', 'dave'], ['alice', 'bob']);
        await eventually(async () => expect(await carol.client.groups.get(groupId)).to.include({ isMember: false }));
        await talk([alice, bob, dave], groupId);

        await bob.client.groups.leave(groupId);
        await agree([alice, dave], groupId, ['alice', 'dave'], ['alice']);
        await talk([alice, dave], groupId);
        await alice.client.groups.leave(groupId);
        await agree([dave], groupId, ['dave'], ['dave']);
      }));

    it('resends on a retry request from a member who lost a sender key', () =>
      withGroup(async ({ alice, bob, carol, groupId }) => {
        const restore = await bob.backUp();
        await bob.open(mix.bob);
        const { clientMessageId } = await alice.client.send({ groupId }, 'with the key');
        for (const reader of [bob, carol]) await reader.receives('with the key');
        await alice.getsReceipt('delivered', 'bob', clientMessageId);
        await restore();

        await alice.client.send({ groupId }, 'under the lost key');
        await bob.open(mix.bob);
        for (const reader of [bob, carol]) await reader.receives('under the lost key');
        expect(new Set(bob.faults.splice(0))).to.eql(new Set(['DECRYPTION_FAILED']));
      }));
  });
}
