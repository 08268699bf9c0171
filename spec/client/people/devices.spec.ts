import { expect } from 'chai';
import { codeOf, withDevices } from '../groups/support.js';

describe("an account's devices", () => {
  it('have names that only they can read, and the day on which each was last seen', () =>
    withDevices(async ({ device, link, settle, advance, fastForward, record, traffic }) => {
      const requests = record(traffic());
      const phone = await device('bob', { deviceName: 'Bob’s phone 📱' });
      const [laptop] = [await link(phone, { deviceName: 'x' }), await link(phone)];
      await laptop.close();
      await fastForward('2d');
      await advance('2h');
      const listed = async () =>
        (await phone.devices.list()).map(({ name, lastSeenAt }) => [name, new Date(lastSeenAt).toISOString()]);
      expect(await listed()).to.eql([
        ['Bob’s phone 📱', '2030-01-03T00:00:00.000Z'],
        ['x', '2030-01-01T00:00:00.000Z'],
        [undefined, '2030-01-03T00:00:00.000Z'],
      ]);

      const longest = '\0'.repeat(100);
      for (const deviceName of [longest, longest, undefined]) await phone.restart({ deviceName }).then(settle);
      expect((await listed())[0][0]).to.equal(longest);
      const boxes = requests.values.flatMap(({ body }: any) => body?.deviceName ?? []);
      expect([boxes.length, boxes[0].length]).to.eql([3, boxes[1].length]);
      expect(Buffer.from(boxes[0], 'base64').includes('phone')).to.equal(false);
      for (const deviceName of ['', 'x'.repeat(101), 7])
        expect(await codeOf(device('carol', { deviceName }))).to.equal('INVALID_ARGUMENT');
    }));

  it('[U6] are not cut off by one whose mailbox is full, in a group or out of it', () =>
    withDevices(
      async ({ devices, link, group, settle }) => {
        const [alice, bob] = await devices('alice bob');
        const abandoned = await link(bob);
        const to = await group(alice, [bob]);
        await alice.send(to, 'first');
        await settle();
        await abandoned.close();
        for (const body of ['a', 'b', 'c']) await alice.send('bob', body).then(settle);

        const left = [{ account: 'bob', deviceId: 2 }];
        for (const recipient of ['bob', to]) {
          const result = await alice.send(recipient, 'more');
          expect(result)
            .to.deep.include({ recipientDeviceCount: 1, skippedDevices: left })
            .and.not.to.have.property('skipped');
          await settle();
          expect(alice.tables().sends.payload(alice.tables().sends.find(result.clientMessageId).serial)).to.equal(
            undefined,
          );
        }
        expect(bob.bodies()).to.eql(['first', 'a', 'b', 'c', 'more', 'more']);

        await bob.stop();
        for (const body of ['d', 'e', 'f']) await alice.send('bob', body);
        expect(await codeOf(alice.send('bob', 'g'))).to.equal('MAILBOX_FULL');
        await bob.restart().then(settle);
        await abandoned.restart();
        await settle();
        expect([abandoned.bodies(), abandoned.faults]).to.eql([['first', 'a', 'b', 'c'], ['MESSAGE_EXPIRED']]);
      },
      { relay: { limits: { mailboxMessages: 3 } } },
    ));
});
