import { expect } from 'chai';
import { memoryStore } from 'sealstream';
import { inWorld, type World } from 'sealstream/testing';
import { type Disk, diskUnder } from '../simulation/disk.js';

interface Traps {
  disk: Disk;
  world: World;
  handler: { after?: () => void };
  kill: () => void;
}

/** Where the receiver dies, and how often its handler then sees the message. */
const BOUNDARIES: [string, number, (traps: Traps) => unknown][] = [
  ['received', 1, ({ disk, kill }) => (disk.beforeWrite = kill)],
  ['decrypted', 1, ({ disk, kill }) => (disk.beforeWrite = (query) => query === 'COMMIT' && kill())],
  ['committed', 1, ({ disk, kill }) => (disk.afterCommit = kill)],
  ['hook done', 2, ({ handler, kill }) => (handler.after = kill)],
  ['recorded as done', 1, ({ handler, disk, kill }) => (handler.after = () => (disk.afterCommit = kill))],
  ['ack sent and lost', 1, ({ world, kill }) => world.intercept(ACK, () => (kill(), 'request-lost'))],
  ['ack sent', 1, ({ world, kill }) => world.intercept(ACK, () => kill())],
];
const ACK = { client: 'bob', route: 'frame/acknowledge', times: 1 };

describe('a receiver that is killed', () => {
  for (const [boundary, handOffs, arm] of BOUNDARIES) {
    it(`[F2] at "${boundary}" loses nothing and decrypts everything, from a first contact to a group`, () =>
      inWorld(async (world) => {
        const { client, restart, crash, advance, record, traffic } = world;
        const disk = diskUnder(memoryStore());
        const handler: Traps['handler'] = {};
        const seen: any[] = [];
        const hooks = { onMessageDecrypted: (message) => void (seen.push(message), handler.after?.()) };
        const faults: unknown[] = [];
        const logger = { warn: (fault) => faults.push(fault), error: (fault) => faults.push(fault) };
        const alice = await client('alice');
        let bob = await client('bob', { store: disk.store, hooks, logger });
        const claims = record(traffic({ client: 'alice', route: 'keys/claim' }));

        async function sendAndKill(to, text) {
          await advance('1m');
          let kills = 0;
          function kill() {
            disk.beforeWrite = disk.afterCommit = handler.after = undefined;
            kills++;
            crash(bob);
          }
          arm({ disk, world, handler, kill });
          await alice.send(to, text);
          await advance('1s');
          expect(kills, `kills during "${text}"`).to.equal(1);
          bob = await restart(bob);
          await advance('1m');

          const copies = seen.splice(0);
          expect(copies.map(({ body }) => body)).to.deep.equal(Array(handOffs).fill(text));
          expect(copies.at(-1).id).to.equal(copies[0].id);
          return copies[0];
        }

        expect(await sendAndKill('bob', 'first contact')).to.include({ arrivedSealed: false });
        await bob.send('alice', 'an answer');
        expect(await sendAndKill('bob', 'sealed')).to.include({ arrivedSealed: true });
        const { groupId } = await alice.groups.create({ title: 'Two', members: ['bob'] });
        await alice.send({ groupId }, 'the sender key comes with this one');
        await advance('1m');
        seen.length = 0;
        expect(await sendAndKill({ groupId }, 'to the group')).to.include({ groupId });

        expect(faults).to.deep.equal([]);
        expect(claims.values, 'sessions begun').to.have.length(1);
      }));
  }
});
