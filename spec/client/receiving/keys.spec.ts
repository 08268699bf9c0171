import { expect } from 'chai';
import { inWorld } from 'sealstream/testing';
import { accountIdOf } from '../../../src/wire/account-name.js';
import { useFullPreKeyPool } from '../../prekey-pool.js';
import { glassStore, IDENTIFIED, MIDDLE, numbered, tamper, watch } from './support.js';

/** Claims an account's one-time keys with a client's token, as senders who never write would. Gives their ids. */
async function claim({ intercept }, client, account, count) {
  const ids = [];
  intercept({ client, route: 'keys/claim', times: 1 }, async (_, forward) => {
    const request = { accounts: [{ accountId: accountIdOf(account) }], oneTime: true };
    while (ids.length < count) ids.push((await forward(request)).body.accounts[0].devices[0].oneTimeKey?.keyId);
  });
  await client.safetyNumber('nobody').catch(() => undefined);
  return ids.filter((id) => id !== undefined);
}

async function pair(world) {
  const glass = glassStore();
  const [alice, bob] = [await world.client('alice'), await world.client('bob', { store: glass.store })];
  await world.advance('1s');
  return { alice, bob, glass, uploads: world.record(world.traffic({ client: bob, route: 'keys/upload' })).values };
}

describe('key upkeep', () => {
  useFullPreKeyPool();

  it('refills the one-time keys to 100 within the hour, once fewer than 50 are left', () =>
    inWorld(async (world) => {
      const { alice, uploads } = await pair(world);
      await claim(world, alice, 'bob', 50);
      await world.advance('1h');
      expect(uploads).to.eql([]);
      await claim(world, alice, 'bob', 1);
      await world.advance('1h');
      expect(uploads.map(({ at, body }) => [at, body.oneTimeKeys.length])).to.eql([[7_200_000, 51]]);
      expect(await claim(world, alice, 'bob', 101)).to.have.length(100);
    }));

  it('rotates the signed key every 7 days, and keeps the old one for 65 more', () =>
    inWorld(async (world) => {
      const { glass, uploads } = await pair(world);
      await world.fastForward('6d');
      await world.advance('1439m');
      expect(uploads).to.eql([]);
      await world.advance('1h');
      expect(uploads.map(({ body }) => body.signedKey.keyId)).to.eql([102]);
      await world.advance('1h');
      await world.fastForward('64d');
      await world.advance('22h');
      expect(glass.count('prekeys WHERE key_id = 1')).to.equal(1);
      await world.advance('4h');
      expect(glass.count('prekeys WHERE key_id = 1')).to.equal(0);
    }));

  it('[F10] decrypts the first messages that waited while it was away past its rotation', () =>
    inWorld(async (world) => {
      const { alice, bob, uploads } = await pair(world);
      await bob.close();
      await world.fastForward('60d');
      await alice.send('bob', 'a');
      await world.fastForward('20d');
      await (await world.client('carol')).send('bob', 'c');
      const back = await world.restart(bob, { autoStart: false });
      await world.advance('2h');
      expect(uploads[0].body).to.have.property('signedKey');
      const { read, faults } = watch(world, back);
      back.startRelaySubscription();
      await world.advance('1s');
      expect({ read, faults }).to.eql({ read: ['a', 'c'], faults: [] });
    }));

  for (const mishap of ['response-lost', 'request-lost', 'crash before', 'crash after']) {
    it(`[F11] holds the private half of every key on the Relay, in a bounded pool, after uploads end in ${mishap}`, () =>
      inWorld(MIDDLE, async (world) => {
        const { alice, bob, glass } = await pair(world);
        let current = bob;
        await claim(world, alice, 'bob', 80);
        const mend = world.intercept({ client: bob, route: 'keys/upload' }, async (_, forward) => {
          if (!mishap.startsWith('crash')) return mishap;
          if (mishap === 'crash after') await forward();
          world.crash(current);
          return 'request-lost';
        });
        for (let round = 0; round < 4; round++) {
          if (round === 3) mend();
          current = await world.restart(current);
          await world.advance('1m');
        }
        const offered = await claim(world, alice, 'bob', 201);
        expect(offered).to.have.length(100);
        expect(glass.all('SELECT key_id AS id FROM prekeys').map(({ id }) => id)).to.include.members(offered);
        expect(glass.count('prekeys')).to.equal(181);
      }));
  }

  it('[F12] decrypts 150 first contacts on 100 one-time keys, all post-quantum, and refills', () =>
    inWorld(async (world) => {
      const { bob, glass, uploads } = await pair(world);
      const online = world.offline(bob);
      for (const name of numbered(150)) {
        const sender = await world.client(name, { autoStart: false });
        await sender.send('bob', name);
        await sender.close();
      }
      const { read, faults } = watch(world, bob);
      online();
      await world.advance('1m');
      expect({ read, faults }).to.eql({ read: numbered(150), faults: [] });
      // A base key is recorded when a session opens on the last-resort Kyber key.
      expect(glass.count('base_keys')).to.equal(50);
      expect(glass.count('prekeys WHERE NOT signed AND key_id <= 101')).to.equal(0);
      expect(uploads.map(({ body }) => body.oneTimeKeys.length)).to.eql([100]);
    }));

  it('[F18] still serves retry requests, and keeps its keys and sessions alive, after 90 days of only sending', () =>
    inWorld(async (world) => {
      const { client, fastForward, advance } = world;
      const [alice, bob] = [await client('alice', IDENTIFIED), await client('bob', { deliveryReceipts: 'off' })];
      const [atBob, faults] = [watch(world, bob), world.record(alice.faults$).values];
      const rotations = world.record(world.traffic({ client: alice, route: 'keys/upload' })).values;
      for (const text of numbered(9)) {
        await fastForward('10d');
        await alice.send('bob', text);
      }
      tamper(world, alice);
      await alice.send('bob', 'm10');
      await (await client('carol')).send('alice', 'hello');
      await advance('1m');
      expect(atBob).to.eql({ read: numbered(10), faults: ['DECRYPTION_FAILED'] });
      expect(rotations.length).to.be.within(11, 13);
      const atAlice = watch(world, alice);
      await advance('1s');
      expect([atAlice.read, faults]).to.eql([['hello'], []]);
    }));
});
