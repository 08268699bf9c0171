import { expect } from 'chai';
import type { Bytes } from '../../src/core/bytes.js';
import type { Ciphertext } from '../../src/engine/engine.js';
import { skipTo } from '../../src/engine/portable/hash-chain.js';
import { sendingKey } from '../../src/engine/portable/spqr/chains.js';
import { writeSpqrMessage } from '../../src/engine/portable/spqr/message.js';
import { seeded } from './support/chance.js';
import { connected, Device, introduce, strangers } from './support/device.js';
import { editPreKeyMessage, forge } from './support/forge.js';
import { GroupMember, GroupSender } from './support/group.js';

// The two ratchets have limits of their own. To reach one, the sender passes over keys of that ratchet only.

function skipClassical(device: Device, count: number): void {
  const sending = device.state.sending!;
  const { chainKey } = skipTo(sending.chainKey!, sending.chainKey!.index + count);
  device.editState({ sending: { ...sending, chainKey } });
}

function skipPostQuantum(device: Device, count: number): void {
  let chains = device.spqr.chains!;
  for (let i = 0; i < count; i++) ({ chains } = sendingKey(chains, chains.sendingEpoch));
  device.editSpqr({ chains });
}

function ownDevices(seed: string): [Device, Device] {
  const chance = seeded(seed);
  const { accountId, identityPrivateKey } = new Device(chance).local;
  const device = (): Device => new Device(chance, undefined, { accountId, identityPrivateKey });
  return introduce(device(), device());
}

describe('the limits of a session, on both engines', () => {
  it('[E1] keep 40 archived states, and go on with the one that decrypts', async () => {
    const [alice, bob] = strangers('states');
    const late: Ciphertext[] = [];
    for (let i = 0; i < 42; i++) {
      await connected('', [alice, bob]);
      late.push(await alice.send(`late ${i}`));
    }
    const before = bob.state.baseKey;
    expect(await bob.receive(late[0]!, late[1]!)).to.eql(['failed', 'late 1']);
    expect(bob.state.baseKey).not.to.eql(before);
    await bob.tell();
  });

  it('[E1] keep 2,000 skipped keys of the Double Ratchet', async () => {
    const [alice, bob] = await connected('kept');
    const [oldest, next] = await alice.sendAll(['oldest', 'next']);
    skipClassical(alice, 998);
    await alice.tell();
    skipClassical(alice, 1001);
    await alice.tell();
    expect(await bob.receive(oldest!, next!)).to.eql(['failed', 'next']);
  });

  it('[E1] keep 2,000 skipped keys of one jump', async () => {
    const [alice, bob] = await connected('one jump');
    const [oldest, next] = await alice.sendAll(['oldest', 'next']);
    skipClassical(alice, 1999);
    skipPostQuantum(alice, 1999);
    await alice.tell();
    expect(await bob.receive(oldest!, next!)).to.eql(['failed', 'next']);
  });

  it('[E1] take a post-quantum key that is 2,000 behind, and none older', async () => {
    const [alice, bob] = await connected('behind');
    const [oldest, next] = await alice.sendAll(['oldest', 'next']);
    await alice.tell();
    skipPostQuantum(alice, 1998);
    await alice.tell();
    expect(await bob.receive(oldest!, next!)).to.eql(['failed', 'next']);
  });

  it('[E1] delete outdated post-quantum keys at 2,201, or after a jump over 2,000', async () => {
    const [alice, bob] = await connected('trimmed');
    const keptAfter = async (skipped: number): Promise<number> => {
      skipPostQuantum(alice, skipped);
      await alice.tell();
      return bob.spqr.chains!.epochs[0]!.receiving.skipped.length / 36;
    };
    expect([await keptAfter(1500), await keptAfter(700)]).to.eql([1500, 2200]);
    expect(await keptAfter(1)).to.be.below(2001);
    for (const skipped of [150, 1999, 2000, 2001, 0]) await keptAfter(skipped);
  });

  it('[E1] allow a jump of 25,000 in the Double Ratchet, and no more', async () => {
    const [alice, bob] = await connected('jump');
    skipClassical(alice, 25_000);
    expect(await bob.receive(forge(alice, { skip: 1 }), forge(alice))).to.eql(['failed', 'forged']);
  });

  it('[E1] allow a jump of 25,000 in the post-quantum ratchet, and no more', async () => {
    const [alice, bob] = await connected('post-quantum jump');
    skipPostQuantum(alice, 24_999);
    const [last, beyond] = (await alice.sendAll(['last', 'beyond'])) as [Ciphertext, Ciphertext];
    expect(await bob.receive(beyond, last)).to.eql(['failed', 'last']);
  });

  it('[E1] allow a longer jump between the devices of one account, but not for a shared key or name alone', async () => {
    const chance = seeded('self');
    const { accountId, identityPrivateKey } = new Device(chance).local;
    const devicesWith = (shared: object): Promise<[Device, Device]> =>
      connected('', introduce(new Device(chance, undefined, shared), new Device(chance, undefined, shared)));
    const [alice] = await devicesWith({ accountId, identityPrivateKey });
    skipClassical(alice, 25_001);
    skipPostQuantum(alice, 25_001);
    await alice.tell();
    for (const shared of [{ accountId }, { identityPrivateKey }])
      expect((await devicesWith(shared))[1].spqr.chains!.limits.maxJump).to.equal(0);
  });

  it('[E1] allow a jump of 100,000 between the devices of one account, and no more', async () => {
    const [alice, bob] = await connected('', ownDevices('own jump'));
    await alice.tell();
    skipClassical(alice, 100_000);
    expect(await bob.receive(forge(alice, { skip: 1 }))).to.eql(['failed']);
    skipPostQuantum(alice, 99_999);
    const [last, next] = (await alice.sendAll(['last', 'next'])) as [Ciphertext, Ciphertext];
    expect(await bob.receive(last, next)).to.eql(['last', 'next']);
    skipPostQuantum(alice, 100_000);
    expect(await bob.receive(await alice.send())).to.eql(['failed']);
  });

  it('[E1] refuse the largest counters from a device of the same account, without stepping towards them', async () => {
    const [alice, bob] = await connected('', ownDevices('own forgery'));
    await alice.start();
    const first = await alice.send();
    for (const change of [{ counter: 2 ** 32 - 1 }, { spqr: writeSpqrMessage(1, 2 ** 32 - 1, { type: 'nothing' }) }]) {
      const forged = forge(alice, { fields: () => change });
      const wrapped = editPreKeyMessage(first, () => ({ inner: forged.bytes }));
      expect(await bob.receive(forged, wrapped)).to.eql(['failed', 'failed']);
    }
    expect(await bob.receive(first)).to.eql(['hello']);
  });
});

describe('the limits of a sender key, on both engines', () => {
  async function jump(count: number): Promise<{ member: GroupMember; messages: Bytes[] }> {
    const [sender, member] = [await GroupSender.create(), new GroupMember()];
    await member.join(await sender.share());
    const messages = [await sender.send('first'), await sender.send('second')];
    sender.moveChain((from) => skipTo(from, count).chainKey);
    return { member, messages: [...messages, await sender.send('last'), await sender.send('beyond')] };
  }

  it('[E1] keep 2,000 skipped keys', async () => {
    const { member, messages } = await jump(2001);
    expect(await member.receive(messages[2]!, messages[0]!, messages[1]!)).to.eql(['last', undefined, 'second']);
  });

  it('[E1] allow a jump of 25,000, and no more', async () => {
    const { member, messages } = await jump(25_000);
    expect(await member.receive(messages[3]!, messages[2]!)).to.eql([undefined, 'last']);
  });
});
