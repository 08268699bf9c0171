import { expect } from 'chai';
import { firstValueFrom } from 'rxjs';
import type { Messenger } from '../../src/client/api.js';
import { current, mixesOf, releases } from './builds.js';
import { inDeployment, introduce } from './deployment.js';
import { eventually } from './eventually.js';

// A released device would report a kind that it does not know, and the deployment fails on any fault.
for (const mix of mixesOf('relay', 'alice', 'laptop', 'bob').filter(({ alice }) => alice === current)) {
  describe(`people: ${mix.title}`, () => {
    it('[Y6] blocks and presence secrets go only to devices that know them', () =>
      inDeployment(mix.relay, async (deployment) => {
        const alice = await deployment.device(current, 'alice', { sharePresence: true, deviceName: 'Phone' });
        const client = alice.client as Messenger;
        const bob = await deployment.device(mix.bob, 'bob');
        await introduce(alice, bob);
        await client.block('carol');
        const laptop = await deployment.link(mix.laptop, alice);
        await client.block('mallory');
        await client.send('bob', 'last');
        for (const device of [bob, laptop]) await device.receives('last');

        if (mix.laptop === current)
          await eventually(async () =>
            expect(await firstValueFrom((laptop.client as Messenger).blocked$)).to.have.members(['carol', 'mallory']),
          );
        if (mix.relay === current) return expect((await laptop.client.devices.list()).length).to.equal(2);
        for (const refused of [firstValueFrom(client.presence('bob')), client.deleteAccount()].map((call) =>
          call.catch(({ code }) => code),
        ))
          expect(await refused).to.equal('UNSUPPORTED');
        await eventually(() => expect(alice.faults).to.eql(['UNSUPPORTED', 'UNSUPPORTED']));
        alice.faults.length = 0;
      }));

    it('a new title, a promotion, a demotion and a deleted member verify for every member', () =>
      inDeployment(mix.relay, async (deployment) => {
        const [alice, bob] = [await deployment.device(current, 'alice'), await deployment.device(mix.bob, 'bob')];
        const laptop = await deployment.link(mix.laptop, alice);
        const { groups } = alice.client as Messenger;
        const { groupId } = await groups.create({ title: 'Old', members: ['bob'] });
        await groups.rename(groupId, 'New');
        await groups.promote(groupId, ['bob']);
        const group = await groups.demote(groupId, ['alice']);
        expect(group).to.deep.include({ title: 'New', admins: ['bob'] });
        for (const { client } of [bob, laptop])
          await eventually(async () => expect(await client.groups.get(groupId)).to.eql(group));
        await bob.client.send({ groupId }, 'hello');
        for (const device of [alice, laptop]) await device.receives('hello');

        if (mix.relay !== current) return;
        await laptop.close();
        await (alice.client as Messenger).deleteAccount();
        await eventually(async () => expect((await bob.client.groups.get(groupId))?.members).to.eql(['bob']));
      }));
  });
}

for (const release of releases) {
  describe(`[U4] a client of ${release.name} whose account is suspended`, () => {
    it('keeps its outbox, and goes on when the account is resumed', () =>
      inDeployment(current, async (deployment) => {
        const [alice, bob] = [await deployment.device(release, 'alice'), await deployment.device(current, 'bob')];
        await alice.connects();
        await deployment.accounts.suspend('alice');
        expect(await alice.client.send('bob', 'held').catch((error) => error)).to.include({
          code: 'ACCOUNT_SUSPENDED',
          pending: true,
        });
        await bob.client.send('alice', 'meanwhile');
        await deployment.accounts.resume('alice');
        await Promise.all([bob.receives('held'), alice.receives('meanwhile')]);
        expect(alice.faults.splice(0).filter((code) => code !== 'ACCOUNT_SUSPENDED')).to.eql([]);
      }));
  });
}
