import { expect } from 'chai';
import type { Messenger } from '../../src/client/api.js';
import { current, mixesOf } from './builds.js';
import { inDeployment } from './deployment.js';
import { eventually } from './eventually.js';

// A released device would report a kind that it does not know, and the deployment fails on any fault.
for (const mix of mixesOf('relay', 'alice', 'laptop', 'bob').filter(({ alice }) => alice === current)) {
  describe(`updates: ${mix.title}`, () => {
    it('[Y6] reach the devices that know them and no other, and the sender is told', () =>
      inDeployment(mix.relay, async (deployment) => {
        const [alice, bob] = [await deployment.device(current, 'alice'), await deployment.device(mix.bob, 'bob')];
        const laptop = await deployment.link(mix.laptop, alice);
        const [client, others] = [alice.client as Messenger, [bob, laptop]];
        const updates: string[] = [];
        for (const other of others) (other.client as Messenger).updates$?.subscribe(({ kind }) => updates.push(kind));
        const { groupId } = await client.groups.create({ title: 'Mixed', members: ['bob'] });
        const upgraded = [mix.bob, mix.laptop].filter((build) => build === current).length;

        for (const to of ['bob', { groupId }]) {
          await client.send(to, 'a reply', { replyTo: 'an id' });
          const [[message]] = [await laptop.receives('a reply'), await bob.receives('a reply')];
          await client.edit(message, 'edited');
          await eventually(() => expect([updates.length, alice.faults.length]).to.eql([upgraded, 2 - upgraded]));
          await client.send(to, 'fleeting', { expiresInMs: 60_000 });
          for (const other of others) await other.receives('fleeting');
          await eventually(() => expect(alice.faults).to.eql(Array(2 * (2 - upgraded)).fill('UPGRADE_REQUIRED')));
          updates.length = alice.faults.length = 0;
        }

        await bob.client.send('alice', 'read me');
        await laptop.receives('read me');
        await client.markRead(await alice.receives('read me'));
        await client.send('bob', 'last');
        for (const other of others) await other.receives('last');
        await eventually(() => expect(updates).to.eql(mix.laptop === current ? ['read'] : []));
      }));
  });
}
