import { copyFileSync } from 'node:fs';
import { expect } from 'chai';
import { sqliteStore } from 'sealstream';
import { inWorld } from 'sealstream/testing';
import { latest, numbered, sendAll, watch } from '../client/receiving/support.js';
import { scratchDirectory } from '../store/files.js';

describe('copies of a store', () => {
  const { path } = scratchDirectory();

  /** Bob has talked with Alice, and made a backup. */
  async function backedUp(world) {
    const [alice, first] = [
      await world.client('alice'),
      await world.client('bob', { store: sqliteStore(path('bob.db')) }),
    ];
    const atAlice = watch(world, alice);
    watch(world, first);
    await alice.send('bob', 'hello');
    await world.advance('5s');
    await first.close();
    copyFileSync(path('bob.db'), path('backup.db'));
    const restore = (options?) => world.client('bob', { store: sqliteStore(path('backup.db')), ...options });
    return { alice, atAlice, bob: await world.restart(first), restore };
  }

  it('[F8] do not duel: the older client stops as replaced, and the newer gets the mail', () =>
    inWorld(async (world) => {
      const { alice, bob, restore } = await backedUp(world);
      await world.advance('1s');
      const connects = world.record(
        world.traffic({ client: 'bob', route: ['mailbox/connect', 'mailbox/pull'] }),
      ).values;
      const copy = await restore();
      const [atOlder, atNewer] = [watch(world, bob), watch(world, copy)];
      await world.advance('1s');
      await alice.send('bob', 'a');
      await world.advance('3h');
      expect([bob, copy].map(({ connection$ }) => latest(connection$))).to.eql([
        { state: 'stopped', reason: 'replaced' },
        { state: 'connected' },
      ]);
      expect([atOlder.read, atNewer.read, connects.length]).to.eql([[], ['a'], 1]);
    }));

  for (const [name, days, recovered] of [
    ['recovers', 0, 1000],
    ['reports as lost', 15, 0],
  ] as const) {
    it(`[F9] restored from an old backup, a device ${name} 1,000 messages that waited ${days} days`, () =>
      inWorld(async (world) => {
        const { alice, atAlice, bob, restore } = await backedUp(world);
        watch(world, bob);
        for (const text of numbered(3)) {
          await alice.send('bob', text);
          await bob.send('alice', text);
          await world.advance('5s');
        }
        await bob.close();
        await sendAll(alice, 'bob', numbered(1000));
        await world.fastForward(`${days}d`);

        const lines = [];
        const requests = world.record(world.traffic()).values;
        const restored = await restore({
          logger: { warn: (fields) => lines.push(fields), error: (fields) => lines.push(fields) },
        });
        const { read, faults } = watch(world, restored);
        await world.advance('10m');
        expect(read).to.eql(numbered(recovered));
        expect(faults.filter((code) => code === 'MESSAGE_LOST')).to.have.length(1000 - recovered);
        expect(requests.length).to.be.below(100);
        expect(lines.length).to.be.within(1, 20);

        await restored.send('alice', 'back');
        await world.advance('1m');
        expect(atAlice.read).to.eql([...numbered(3), 'back']);
      }));
  }

  it('[F9] [F11] restored, a device replaces the keys on the Relay that it never had, and is heard by its contacts', () =>
    inWorld(async (world) => {
      const { atAlice, bob, restore } = await backedUp(world);
      await sendAll(bob, 'alice', numbered(3));
      await world.fastForward('8d');
      await bob.close();
      const carol = await world.client('carol');
      await carol.send('bob', 'under a newer key');

      const restored = await restore();
      const { read } = watch(world, restored);
      await restored.send('alice', 'under a spent key');
      await world.advance('5m');
      expect(read).to.eql(['under a newer key']);
      expect(atAlice.read).to.eql([...numbered(3), 'under a spent key']);
    }));
});
