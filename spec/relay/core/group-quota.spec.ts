import { randomUUID } from 'node:crypto';
import { expect } from 'chai';
import { createGroup } from '../support/groups.js';
import { cleanUps } from '../support/server.js';
import { virtualRelay } from '../support/virtual-relay.js';
import { refusalOf } from '../support/wire-client.js';

const OVER_QUOTA = '409 GROUP_QUOTA_EXCEEDED';
const ofSize = (bytes: number) => 'A'.repeat(bytes);
/** The helper's first revision has 4 bytes. */
const costOfGroup = (members: number) => 384 + 4 + members * 3072;

describe("the Relay's quota of group changes", () => {
  const later = cleanUps();
  async function start(accountGroupBytes?: number) {
    const relay = await virtualRelay(later, { limits: { accountGroupBytes } });
    return Promise.all(['alice', 'bob', 'carol', 'dave'].map((name) => relay.join(name)));
  }

  it('counts by author, over all groups and devices, and charges no repeat or refusal', async () => {
    const [alice, bob] = await start(costOfGroup(2) + 2 * (384 + 1000));
    const group = await createGroup(alice, [bob]);
    const second = { promoted: [bob], revision: ofSize(1000) };
    await group.change(alice, 2, second);
    await group.change(alice, 2, second);
    expect(await refusalOf(createGroup(await alice.link(), []))).to.equal(OVER_QUOTA);
    expect(await refusalOf(group.change(alice, 3, { revision: ofSize(1004) }))).to.equal(OVER_QUOTA);
    await group.change(alice, 3, { revision: ofSize(1000) });
    expect(await refusalOf(group.change(alice, 4))).to.equal(OVER_QUOTA);
    await group.change(bob, 4);
  });

  it('holds against changes that come at once', async () => {
    const [alice] = await start(3 * costOfGroup(1));
    const outcomes = await Promise.allSettled(Array.from({ length: 8 }, () => createGroup(alice, [])));
    const refusals = outcomes.flatMap((outcome: any) => outcome.reason?.code ?? []);
    expect(refusals).to.eql(Array(5).fill('GROUP_QUOTA_EXCEEDED'));
  });

  it('lets an account at its quota remove and leave, and nothing that only looks like it', async () => {
    const [alice, bob, carol, dave] = await start(costOfGroup(4));
    const group = await createGroup(alice, [bob, carol, dave]);
    await createGroup(bob, [alice, carol, dave]);
    for (const change of [
      { removed: [randomUUID()] },
      { removed: [dave, dave] },
      { removed: [dave], added: [dave] },
      { removed: [dave], promoted: [bob, carol] },
      { promoted: [bob] },
    ]) {
      expect(await refusalOf(group.change(alice, 2, change))).to.equal(OVER_QUOTA);
    }
    await group.change(alice, 2, { removed: [dave] });
    expect(await refusalOf(group.change(alice, 3, { removed: [dave] }))).to.equal(OVER_QUOTA);
    await group.change(bob, 3, { removed: [bob] });
    await group.change(alice, 4, { removed: [alice], promoted: [carol] });
  });

  it('refuses a revision that is out of proportion to its lists', async () => {
    const [alice, bob, carol] = await start();
    const group = await createGroup(alice, [bob]);
    const changes: [any, object, number][] = [
      [alice, {}, 2048 + 4096],
      [alice, { added: [carol], promoted: [carol] }, 2048 + 1024 + 128],
      [bob, { removed: [bob] }, 2048 + 128],
    ];
    for (const [index, [by, lists, maxBytes]] of changes.entries()) {
      const change = (bytes) => group.change(by, index + 2, { ...lists, revision: ofSize(bytes) });
      expect(await refusalOf(change(maxBytes + 4))).to.equal('413 REQUEST_TOO_LARGE');
      await change(maxBytes);
    }
  });
});
