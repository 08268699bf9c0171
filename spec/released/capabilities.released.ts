import { expect } from 'chai';
import { mixesOf } from './builds.js';
import { inDeployment, introduce } from './deployment.js';

// A released device would report a kind that it does not know, or take another device's receipt for its own.
for (const mix of mixesOf('phone', 'laptop', 'bob')) {
  describe(`[R7] [Y6] receipts for an account with two devices: ${mix.title}`, () => {
    it('show only on the device that sent the message', () =>
      inDeployment(mix.bob, async (deployment) => {
        const [phone, bob] = [await deployment.device(mix.phone, 'alice'), await deployment.device(mix.bob, 'bob')];
        await introduce(phone, bob);
        const laptop = await deployment.link(mix.laptop, phone);
        for (const [sender, other, requestReceipt] of [
          [laptop, phone, false],
          [phone, laptop, true],
        ] as const) {
          await sender.client.send('bob', 'hi', { clientMessageId: 'same', requestReceipt });
          for (const device of [bob, other]) await device.receives('hi');
        }

        // Stopping sends the waiting receipts. The last message then arrives behind any that were sent.
        for (const { client } of [bob, phone, laptop]) await client.stopRelaySubscription();
        for (const { client } of [phone, laptop]) client.startRelaySubscription();
        await phone.getsReceipt('delivered', 'bob', 'same');
        await bob.client.send('alice', 'last');
        for (const device of [phone, laptop]) await device.receives('last');
        expect(laptop.receipts.filter(({ kind }) => kind !== 'relay')).to.eql([]);
      }));
  });
}
