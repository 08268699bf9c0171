import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from 'chai';
import { memoryStore, sqliteStore } from 'sealstream';
import { inWorld } from 'sealstream/testing';
import { diskUnder } from '../simulation/disk.js';
import { keyUses, POST_ROUTES, selfOf } from '../simulation/message-keys.js';

describe('a sender whose disk loses its unflushed writes', () => {
  let folder: string;
  beforeEach(() => void (folder = mkdtempSync(join(tmpdir(), 'sealstream-'))));
  afterEach(() => rmSync(folder, { recursive: true }));

  /** Cuts the power at the first write of a send, then at the second of another, and so on until one gets through. */
  const cutAtEachWrite = (kind: 'identified' | 'sealed' | 'group', flushes = true) =>
    inWorld(async ({ client, restart, crash, advance, record, traffic, hold }) => {
      const [disk, bobsDisk] = [
        diskUnder(sqliteStore(join(folder, 'alice.db')), { flushes }),
        diskUnder(memoryStore()),
      ];
      let alice = await client('alice', {
        store: disk.store,
        sealedSender: kind === 'identified' ? 'disabled' : 'preferred',
      });
      const bob = await client('bob', { store: bobsDisk.store });
      const selves = [disk, bobsDisk].map(({ raw }) => selfOf(raw()!));
      const posts = record(traffic({ client: 'alice', route: POST_ROUTES }));
      const [received, faults] = [record(bob.consume()), record(bob.faults$)];
      await bob.send('alice', 'hello');
      const to =
        kind === 'group' ? { groupId: (await alice.groups.create({ title: 'Two', members: ['bob'] })).groupId } : 'bob';
      await alice.send(to, 'hello');
      await advance('1m');
      alice = await restart(alice);

      const accepted = ['hello'];
      let cuts = 0;
      for (let wasCut = true; wasCut;) {
        await advance('1m');
        let writesLeft = cuts + 1;
        disk.beforeWrite = () => void (--writesLeft === 0 && (disk.cutPower(), crash(alice)));
        alice.send(to, `cut ${cuts}`).catch(() => undefined);
        await advance('1s');
        disk.beforeWrite = undefined;
        if ((wasCut = writesLeft <= 0)) alice = await restart(alice);
        accepted.push(`after ${cuts++}`);
        await alice.send(to, accepted.at(-1)!);
      }
      await advance('1m');

      const uses = await hold(keyUses(posts.values, selves));
      const reused = uses.filter((use) => uses.find(({ key }) => key === use.key)!.ciphertext !== use.ciphertext);
      const routes = uses.map(({ post }) => post.route);
      return { cuts, routes, reused, accepted, bodies: received.values.map(({ body }) => body), faults: faults.values };
    });

  const ROUTES = { identified: 'delivery/send', sealed: 'sealed/send', group: 'sealed/group' } as const;
  for (const kind of ['identified', 'sealed', 'group'] as const) {
    it(`[F3] covers no two plaintexts with one message key, whichever write of a send is cut: ${kind}`, async () => {
      const { cuts, routes, reused, accepted, bodies, faults } = await cutAtEachWrite(kind);
      expect(cuts).to.be.above(5);
      expect(routes.filter((route) => route === ROUTES[kind])).to.have.length.above(cuts);
      expect(reused).to.deep.equal([]);
      expect(faults).to.deep.equal([]);
      expect(bodies).to.include.members(accepted).and.have.length(new Set(bodies).size);
    });
  }

  it('does use a key twice on a disk that only pretends to flush', async () => {
    expect((await cutAtEachWrite('identified', false)).reused).not.to.be.empty;
  });
});
