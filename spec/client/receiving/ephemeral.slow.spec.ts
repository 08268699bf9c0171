import { expect } from 'chai';
import { inWorld } from 'sealstream/testing';
import { bodies, glassStore, IDENTIFIED, numbered, sendAll, watch } from './support.js';

const EPHEMERAL = { ephemeral: true };

describe('ephemeral messages', () => {
  it('reach the hook and ephemeral$ of a connected device, with no consumer, and are stored nowhere', () =>
    inWorld(async (world) => {
      const { client, record, advance } = world;
      const [hooked, glass] = [[], glassStore()];
      const hooks = { onEphemeral: ({ body }) => hooked.push(body) };
      const [alice, bob] = [await client('alice'), await client('bob', { hooks, store: glass.store })];
      const seen = record(bob.ephemeral$).values;
      await advance('1s');
      const { id } = await alice.send('bob', 'typing', EPHEMERAL);
      await advance('1s');
      await bob.stopRelaySubscription();
      await alice.send('bob', 'missed', EPHEMERAL);
      bob.startRelaySubscription();
      await advance('1m');
      expect(hooked).to.eql(['typing']);
      expect(seen).to.have.length(1);
      expect(seen[0]).to.deep.include({ id, body: 'typing', sender: { account: 'alice', deviceId: 1 } });
      expect(['received', 'pending'].map(glass.count)).to.eql([0, 0]);
    }));

  it('[M2] are not accepted when their hook fails', () =>
    inWorld(async (world) => {
      const hooks = { onEphemeral: ({ body }) => body === 'bad' && Promise.reject(new Error('busy')) };
      const [alice, bob] = [await world.client('alice'), await world.client('bob', { hooks })];
      const accepted = world.record(world.traffic({ route: 'frame/ephemeral-accepted' })).values;
      const [seen, { faults }] = [world.record(bob.ephemeral$.pipe(bodies)).values, watch(world, bob)];
      await world.advance('1s');
      await sendAll(alice, 'bob', ['bad', 'good'], EPHEMERAL);
      await world.advance('1m');
      expect({ seen, faults, accepted: accepted.length }).to.eql({
        seen: ['good'],
        faults: ['HANDLER_FAILED'],
        accepted: 1,
      });
    }));

  it('[K4] break nothing when 30,000 were missed, since their session is renewed every 1,000', () =>
    inWorld(async (world) => {
      const { client, record, advance, traffic } = world;
      const [alice, bob] = [await client('alice', IDENTIFIED), await client('bob')];
      const [seen, { read, faults }] = [record(bob.ephemeral$.pipe(bodies)).values, watch(world, bob)];
      await alice.send('bob', 'before');
      const claims = record(traffic({ client: alice, route: 'keys/claim' })).values;
      await alice.send('bob', 'first', EPHEMERAL);
      await advance('5s');
      await bob.stopRelaySubscription();
      for (let round = 0; round < 30; round++) await sendAll(alice, 'bob', numbered(1000), EPHEMERAL);
      bob.startRelaySubscription();
      await advance('1s');
      await alice.send('bob', 'last', EPHEMERAL);
      await alice.send('bob', 'after');
      await advance('1s');
      expect({ seen, read, faults }).to.eql({ seen: ['first', 'last'], read: ['before', 'after'], faults: [] });
      expect(claims.map(({ body }) => body.oneTime)).to.eql(Array(31).fill(false));
    }));

  it('[K4] break nothing when one overtakes a backlog of 5,000', () =>
    inWorld(async (world) => {
      const { client, record, advance } = world;
      const quiet = { ...IDENTIFIED, deliveryReceipts: 'off' };
      const [alice, bob] = [await client('alice', quiet), await client('bob', { ...quiet, autoStart: false })];
      await bob.send('alice', 'hello');
      await advance('1s');
      await sendAll(alice, 'bob', numbered(5000));
      const { read, faults } = watch(world, bob, ({ body }) => body === 'm1' && advance('2s'));
      const seen = record(bob.ephemeral$).values;
      let readBefore;
      bob.ephemeral$.subscribe(() => (readBefore = read.length));
      bob.startRelaySubscription();
      await advance('1s');
      await alice.send('bob', 'typing', EPHEMERAL);
      await advance('1m');
      expect([seen.length, readBefore, faults]).to.eql([1, 0, []]);
      expect(read).to.eql(numbered(5000));
    }));
});
