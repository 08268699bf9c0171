import { expect } from 'chai';
import { inWorld } from 'sealstream/testing';
import { bodies, glassStore, IDENTIFIED, MIDDLE, numbered, sendAll, tamper, watch } from './support.js';

const QUIET = { ...IDENTIFIED, deliveryReceipts: 'off' } as const;

describe('what a client keeps', () => {
  it("[Y1] keeps a copy for each device until that device's delivery receipt, whatever the Relay says", () =>
    inWorld(async (world) => {
      const { client, advance, record } = world;
      const glass = glassStore();
      const [alice, phone] = [await client('alice', { ...IDENTIFIED, store: glass.store }), await client('bob', QUIET)];
      const laptop = await client('bob', { linkCode: await phone.devices.createLinkCode() });
      const holders = () => glass.all('SELECT device_id AS id FROM copies').map(({ id }) => id);
      const receipts = record(alice.receipts$).values;
      watch(world, phone);
      const sent = await alice.send('bob', 'a');
      await phone.markRead([{ ...sent, sender: { account: 'alice', deviceId: 1 } }]);
      await advance('1m');
      expect(receipts.map(({ kind }) => kind)).to.have.members(['relay', 'read']);
      expect(holders()).to.eql([1, 2]);
      watch(world, laptop);
      await advance('1m');
      expect(holders()).to.eql([1]);
    }));

  it('[Y1] drops the plaintext with the last copy', () =>
    inWorld(async (world) => {
      const glass = glassStore();
      const [alice, bob] = [await world.client('alice', { store: glass.store }), await world.client('bob')];
      await alice.send('bob', 'a');
      expect(glass.count('payloads')).to.equal(1);
      watch(world, bob);
      await world.advance('1m');
      expect(glass.count('payloads')).to.equal(0);
    }));

  it('[K6] keeps done markers for 45 days, and a pending message for good', () =>
    inWorld(async (world) => {
      const { client, fastForward, advance } = world;
      const glass = glassStore();
      const [alice, bob] = [await client('alice'), await client('bob', { ...QUIET, store: glass.store })];
      const consumer = bob.consume().subscribe();
      await sendAll(alice, 'bob', ['a', 'b']);
      await advance('1s');
      consumer.unsubscribe();
      await sendAll(alice, 'bob', ['c', 'd']);
      await fastForward('44d');
      await advance('23h');
      expect(glass.count('received')).to.equal(4);
      await advance('3h');
      expect(glass.count('received')).to.equal(2);
      const { read } = watch(world, bob);
      await advance('1s');
      expect(read).to.eql(['c', 'd']);
    }));

  it('[K6] keeps the ids of different senders apart', () =>
    inWorld(async ({ client, record, advance }) => {
      const bob = await client('bob');
      const read = record(bob.consume()).values;
      for (const name of ['alice', 'carol']) await (await client(name)).send('bob', 'same', { clientMessageId: '1' });
      await advance('1s');
      expect(new Set(read.map(({ id }) => id)).size).to.equal(2);
    }));

  it('reports mail that expired unread, and a resend that never came', () =>
    inWorld(async (world) => {
      const [alice, bob] = [await world.client('alice', IDENTIFIED), await world.client('bob')];
      const faults = world.record(bob.faults$).values;
      tamper(world, alice);
      await alice.stopRelaySubscription();
      await sendAll(alice, 'bob', ['damaged']);
      await alice.send('bob', 'deferred');
      await world.fastForward('47d');
      expect(faults.map(({ code }) => code)).to.eql(['DECRYPTION_FAILED', 'MESSAGE_EXPIRED', 'MESSAGE_LOST']);
    }));

  for (const liar of ['wall clock', "Relay's clock"]) {
    it(`[F15] [K6] keeps order, backoff, keys, markers and copies when the ${liar} jumps a year ahead and back`, () =>
      inWorld(MIDDLE, async (world) => {
        const { client, advance, now, jumpWallClock, intercept } = world;
        const glass = glassStore();
        const [alice, bob] = [await client('alice', { ...QUIET, store: glass.store }), await client('bob', QUIET)];
        watch(world, alice);
        await sendAll(bob, 'alice', ['x', 'y']);
        await world.fastForward('8d');
        await advance('1h');
        const attempts = [];
        const save = ({ body }, { attempt }) =>
          body === 'm2' && attempts.push(now()) && attempt < 3 && Promise.reject(new Error('busy'));
        const read = world.record(bob.consume(save).pipe(bodies)).values;
        await alice.send('bob', 'm1');

        let mend = () => [alice, bob].forEach((each) => jumpWallClock(each, '-365d'));
        if (liar === 'wall clock') [alice, bob].forEach((each) => jumpWallClock(each, '365d'));
        else {
          mend = intercept({ route: 'keys/status' }, async (_, forward) => {
            const { body } = await forward();
            return { body: { ...body, time: body.time + 365 * 86_400_000 } };
          });
        }
        await advance('2h');
        await alice.send('bob', 'm2');
        await advance('1h');
        await alice.stop();
        alice.startRelaySubscription();
        mend();
        await sendAll(alice, 'bob', ['m3', 'm4']);
        await advance('2h');
        await alice.send('bob', 'm5');
        await advance('1s');

        expect(read).to.eql(numbered(5));
        expect(attempts.map((at) => at - attempts[0])).to.eql([0, 2000, 6000]);
        expect(['copies', 'received', 'prekeys WHERE key_id = 1'].map(glass.count)).to.eql([5, 2, 1]);
      }));
  }
});
