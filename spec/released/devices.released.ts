import { expect } from 'chai';
import { firstValueFrom } from 'rxjs';
import { mixesOf } from './builds.js';
import { inDeployment, introduce } from './deployment.js';
import { eventually } from './eventually.js';

// Alice's phone makes the link code, and her laptop uses it. Bob has the build of her phone.
for (const mix of mixesOf('relay', 'phone', 'laptop')) {
  describe(`linked devices: ${mix.title}`, () => {
    const withLaptop = (test) =>
      inDeployment(mix.relay, async (deployment) => {
        const phone = await deployment.device(mix.phone, 'alice');
        const bob = await deployment.device(mix.phone, 'bob');
        await introduce(phone, bob);
        const { groupId } = await phone.client.groups.create({ title: 'Climbers', members: ['bob'] });
        await test({ phone, bob, groupId, laptop: await deployment.link(mix.laptop, phone) });
      });

    it('share the identity, the mail, and a copy of what each sends', () =>
      withLaptop(async ({ phone, laptop, bob }) => {
        expect(await laptop.client.safetyNumber('bob')).to.equal(await bob.client.safetyNumber('alice'));
        await bob.client.send('alice', 'to both');
        for (const device of [phone, laptop]) await device.receives('to both');

        for (const [sender, other] of [
          [phone, laptop],
          [laptop, phone],
        ]) {
          const { id } = await sender.client.send('bob', 'copied');
          const from = { account: 'alice', deviceId: sender.client.deviceId };
          expect((await bob.receives('copied'))[0]).to.deep.include({ id, sender: from });
          expect((await other.receives('copied'))[0]).to.deep.include({ id, sender: from, sentTo: 'bob' });
        }
      }));

    it('share the groups, from before the link and after it', () =>
      withLaptop(async ({ phone, laptop, bob, groupId: earlier }) => {
        const { groupId: later } = await laptop.client.groups.create({ title: 'Skiers', members: ['bob'] });
        for (const groupId of [earlier, later]) {
          for (const [sender, other] of [
            [laptop, phone],
            [phone, laptop],
          ]) {
            await eventually(async () =>
              expect(await sender.client.groups.get(groupId)).to.include({ isMember: true }),
            );
            await sender.client.send({ groupId }, 'to the group');
            expect((await bob.receives('to the group'))[0]).to.include({ groupId });
            expect((await other.receives('to the group'))[0]).to.include({ groupId, sentTo: groupId });
          }
        }
      }));

    it('list each other, and stop when removed', () =>
      withLaptop(async ({ phone, laptop, bob }) => {
        for (const { client } of [phone, laptop]) {
          const listed = (await client.devices.list()).map(({ deviceId, current }) => [deviceId, current]);
          expect(listed).to.eql([1, 2].map((deviceId) => [deviceId, deviceId === client.deviceId]));
        }
        await laptop.connects();
        await phone.client.devices.remove(laptop.client.deviceId);
        await eventually(async () =>
          expect(await firstValueFrom(laptop.client.connection$)).to.eql({ state: 'stopped', reason: 'revoked' }),
        );
        laptop.faults.splice(0).forEach((code) => expect(code).to.equal('DEVICE_REVOKED'));
        expect(await bob.client.send('alice', 'to one')).to.include({ recipientDeviceCount: 1 });
        await phone.receives('to one');
      }));
  });
}
