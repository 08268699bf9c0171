import { expect } from 'chai';
import { withDevices } from '../client/groups/support.js';

describe('a device whose clock is wrong', () => {
  for (const by of ['-400d', '-3d', '3d', '40d', '400d']) {
    for (const when of ['for a moment', 'from its start']) {
      it(`[F21] by ${by}, ${when}, drops and expires nothing, and spins no timer`, () =>
        withDevices(async ({ devices, group, settle, jumpWallClock, offline, advance, record, traffic }) => {
          const [alice, bob] = await devices('alice bob');
          const to = await group(alice, [bob]);
          await bob.send('alice', 'hello');
          await settle();

          const mend = offline('alice');
          for (const { client } of [alice, bob]) jumpWallClock(client, by);
          if (when === 'from its start') for (const device of [alice, bob]) await device.restart();
          await alice.enqueue('bob', 'direct');
          await alice.enqueue(to, 'shared');
          await advance('1m');
          jumpWallClock(alice.client, by.startsWith('-') ? by.slice(1) : `-${by}`);
          mend();
          await advance('2m');
          await bob.send('alice', 'answer');
          await settle();
          const requests = record(traffic());
          await advance('10m');

          expect(bob.bodies()).to.have.members(['direct', 'shared']);
          expect(bob.got.map(({ arrivedSealed }) => arrivedSealed)).to.eql([true, true]);
          expect([alice.bodies(), alice.faults, bob.faults]).to.eql([['hello', 'answer'], [], []]);
          expect(requests.values.length).to.be.below(5);
        }));
    }
  }
});

describe('a Relay whose clock was ahead, and has been set back', () => {
  it('[F21] holds no sealed message up until the next hourly reading', () =>
    withDevices(async ({ devices, group, settle, intercept }) => {
      const [alice, bob] = await devices('alice bob');
      const to = await group(alice, [bob]);
      await bob.send('alice', 'hello');
      intercept({ route: 'keys/status', times: 1 }, async (_, forward) => {
        const { body } = await forward();
        return { body: { ...body, time: body.time + 20 * 86_400_000 } };
      });
      await alice.restart();
      await settle();

      await Promise.all([alice.send('bob', 'direct'), alice.send(to, 'shared')]);
      await settle();
      expect(bob.bodies()).to.have.members(['direct', 'shared']);
    }));
});
