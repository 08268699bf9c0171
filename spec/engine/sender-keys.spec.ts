import { rejects } from 'node:assert';
import { expect } from 'chai';
import { type Bytes, toUtf8 } from '../../src/core/bytes.js';
import { concat } from '../../src/engine/portable/primitives.js';
import { readDistribution, writeDistribution } from '../../src/engine/portable/sender-key-messages.js';
import { both, ENGINES, expectSame } from './support/both.js';
import { flipped } from './support/forge.js';
import { GroupMember, GroupSender } from './support/group.js';

describe('sender keys, on both engines', () => {
  for (const [name, engine] of Object.entries(ENGINES))
    it(`[E1] decrypt out of order, once each, from a key that ${name} made`, async () => {
      const [sender, member] = [await GroupSender.create(engine), new GroupMember()];
      const early = await sender.send('early');
      const distribution = await sender.share();
      expect(await both('distributionIdOf', 'distribution', distribution)).to.equal(sender.key.distributionId);
      expect(await both('distributionIdOf', 'message', early)).to.equal(sender.key.distributionId);
      await member.join(distribution);
      expect(await both('isSenderKeyRecord', member.key.record!)).to.equal(true);
      const [a, b, c] = [await sender.send('a'), await sender.send(''), await sender.send('c')];
      expect(await member.receive(early, c, c, a, b, a)).to.eql([undefined, 'c', undefined, 'a', '', undefined]);
    });

  it('[E1] refuse a message with a wrong signature, or of an unknown key', async () => {
    const [sender, other, member] = [await GroupSender.create(), await GroupSender.create(), new GroupMember()];
    await member.join(await sender.share());
    const message = await sender.send('genuine');
    const results = await member.receive(flipped(message, -9), await other.send('other'), message);
    expect(results).to.eql([undefined, undefined, 'genuine']);
  });

  it('[E1] refuse an ill-formed distribution message', async () => {
    const good = await (await GroupSender.create()).share();
    const fields = readDistribution(good);
    const longer = (key: Bytes): Bytes => concat(key, Uint8Array.of(0));
    for (const bad of [
      good.with(0, 0x43),
      concat(good, Uint8Array.of(0x0a, 1, 0)),
      writeDistribution({ ...fields, chainKey: longer(fields.chainKey) }),
      writeDistribution({ ...fields, signingKey: longer(fields.signingKey) }),
    ])
      expect(await both('receiveSenderKey', new GroupMember().key, bad)).to.equal(undefined);
  });

  it('[E1] do not go back when a distribution message is repeated, but replace a chain under a new key', async () => {
    const [sender, other, member] = [await GroupSender.create(), await GroupSender.create(), new GroupMember()];
    const distribution = await sender.share();
    await member.join(distribution);
    const message = await sender.send('once');
    expect(await member.receive(message)).to.eql(['once']);
    await member.join(await other.share());
    await member.join(distribution);
    expect(await member.receive(message)).to.eql([undefined]);
    const { signingKey } = readDistribution(await other.share());
    await member.join(writeDistribution({ ...readDistribution(distribution), signingKey }));
    expect(await member.receive(await sender.send('replaced'))).to.eql([undefined]);
  });

  it('[E1] keep 5 states', async () => {
    const member = new GroupMember();
    const messages: Bytes[] = [];
    for (let i = 0; i < 6; i++) {
      const sender = await GroupSender.create();
      await member.join(await sender.share());
      messages.push(await sender.send(`from ${i}`));
    }
    expect(await member.receive(messages[0]!, messages[1]!)).to.eql([undefined, 'from 1']);
  });

  it('[E1] end at the last index of 32 bits', async () => {
    const [sender, member] = [await GroupSender.create(), new GroupMember()];
    sender.moveChain(({ key }) => ({ key, index: 2 ** 32 - 2 }));
    await member.join(await sender.share());
    expect(await member.receive(await sender.send('last'))).to.eql(['last']);
    await rejects(ENGINES.libsignal.groupEncrypt(sender.key, toUtf8('beyond')));
    await rejects(ENGINES.portable.groupEncrypt(sender.key, toUtf8('beyond')), /The chain is used up/);
    expectSame(readDistribution(await sender.share()).index, 2 ** 32 - 1);
  });

  it("[E1] encrypt only with a key of one's own", async () => {
    const member = new GroupMember();
    for (const engine of Object.values(ENGINES)) await rejects(engine.groupEncrypt(member.key, toUtf8('x')));
    await member.join(await (await GroupSender.create()).share());
    for (const engine of Object.values(ENGINES)) await rejects(engine.groupEncrypt(member.key, toUtf8('x')));
  });
});
