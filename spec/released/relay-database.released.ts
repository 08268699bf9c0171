import { expect } from 'chai';
import { current, releases } from './builds.js';
import { inDeployment, introduce } from './deployment.js';

for (const release of releases) {
  for (const clients of [release, current]) {
    describe(`a Relay database of ${release.name}, opened by the current Relay, with clients ${clients.name}`, () => {
      it('keeps accounts, prekeys, waiting mail and receipts, and the key that signs certificates', () =>
        inDeployment(release, async (deployment) => {
          const alice = await deployment.device(clients, 'alice');
          const bob = await deployment.device(clients, 'bob');
          const carol = await deployment.device(clients, 'carol');
          await introduce(alice, bob);
          await bob.close();
          await alice.client.send('bob', 'sealed');
          await carol.client.send('bob', 'identified');
          await alice.close();
          const { clientMessageId } = await carol.client.send('alice', 'confirm this');
          await carol.close();
          await alice.open(clients);
          await alice.receives('confirm this');
          await alice.close();

          await deployment.startRelay(current);
          for (const device of [alice, bob, carol]) await device.open(clients);
          const waited = await bob.receives('sealed', 'identified');
          expect(waited.map(({ arrivedSealed }) => arrivedSealed)).to.eql([true, false]);
          await carol.getsReceipt('relay', 'alice', clientMessageId);
          const dave = await deployment.device(clients, 'dave');
          await introduce(dave, bob);
          await dave.client.send('bob', 'under a new certificate');
          expect((await bob.receives('under a new certificate'))[0]).to.include({ arrivedSealed: true });
        }));

      it('keeps groups, devices and link codes, and running clients carry on', () =>
        inDeployment(release, async (deployment) => {
          const alice = await deployment.device(clients, 'alice');
          const bob = await deployment.device(clients, 'bob');
          const laptop = await deployment.link(clients, bob);
          const { groupId } = await alice.client.groups.create({ title: 'Climbers', members: ['bob'] });
          await alice.client.send({ groupId }, 'before');
          for (const reader of [bob, laptop]) await reader.receives('before');
          await laptop.close();
          await alice.client.send({ groupId }, 'waiting');
          await bob.receives('waiting');
          const linkCode = await bob.client.devices.createLinkCode();

          await deployment.startRelay(current);
          await laptop.open(clients);
          await laptop.receives('waiting');
          const tablet = await deployment.device(clients, 'bob', { linkCode });
          expect((await tablet.client.devices.list()).map(({ deviceId }) => deviceId)).to.eql([1, 2, 3]);
          const carol = await deployment.device(clients, 'carol');
          await alice.client.groups.addMembers(groupId, ['carol']);
          await alice.client.send({ groupId }, 'after');
          for (const reader of [bob, laptop, tablet, carol]) await reader.receives('after');
        }));
    });
  }
}
