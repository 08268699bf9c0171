import { sha3_256 } from '@noble/hashes/sha3.js';
import { expect } from 'chai';
import type { Bytes } from '../../src/core/bytes.js';
import type { Ciphertext } from '../../src/engine/engine.js';
import { concat } from '../../src/engine/portable/primitives.js';
import { headerMac } from '../../src/engine/portable/spqr/authenticator.js';
import { newEncoder } from '../../src/engine/portable/spqr/erasure-code.js';
import { readSpqrMessage } from '../../src/engine/portable/spqr/message.js';
import type { Exchange } from '../../src/engine/portable/spqr/record.js';
import { connected, type Device, strangers } from './support/device.js';
import { flipped, forge, type Forgery } from './support/forge.js';
import { varint } from './support/mutations.js';

const exchangeOf = (device: Device): Exchange => device.spqr.exchange.state;
const withSpqr = (change: (genuine: Bytes) => Bytes | undefined): Forgery => ({
  fields: ({ spqr }) => ({ spqr: change(spqr!) }),
});
const replaceByte = (position: number, by: Bytes): Forgery =>
  withSpqr((spqr) => concat(spqr.subarray(0, position), by, spqr.subarray(position + 1)));

/** Both talk in bursts, which takes fewer turns of the Double Ratchet than strict alternation does. */
async function talkUntil([a, b]: Device[], isDone: () => boolean): Promise<void> {
  for (let i = 0; !isDone(); i++) await (i & 4 ? b! : a!).tell();
}

/** The next message's chunk is wrong. It is taken, and the message that completes the data is not. */
async function expectRefusedWhenWhole(sender: Device, chunksLeft: number): Promise<void> {
  const wrong = forge(
    sender,
    withSpqr((spqr) => flipped(spqr, -1)),
  );
  const [, ...rest] = await sender.sendAll(Array(chunksLeft).fill('chunk'));
  const results = await sender.peer.receive(wrong, ...rest);
  expect(results).to.eql(['forged', ...Array(chunksLeft - 2).fill('chunk'), 'failed']);
}

describe('the post-quantum ratchet, on both engines', () => {
  // The genuine part is: version 1, epoch 1, index 2, type 1 (header), chunk number 1, and the chunk.
  const forgeries: Record<string, [verdict: string, forgery: Forgery]> = {
    'no post-quantum part': ['failed', { ...withSpqr(() => undefined), key: { spqr: undefined } }],
    'version 0': ['failed', replaceByte(0, varint(0))],
    'a later version, after version 1': ['failed', replaceByte(0, varint(2))],
    'epoch 0': ['failed', replaceByte(1, varint(0))],
    'the next epoch': ['failed', replaceByte(1, varint(2))],
    'an index that was used': ['failed', replaceByte(2, varint(1))],
    'an index of 33 bits': ['failed', replaceByte(2, varint(2 ** 32 + 2))],
    'index 0, and no post-quantum key': ['forged', { ...replaceByte(2, varint(0)), key: { spqr: undefined } }],
    'a type that its state ignores': ['forged', replaceByte(3, varint(6))],
    'an unknown type': ['failed', replaceByte(3, varint(7))],
    'chunk number 65,535': ['forged', replaceByte(4, varint(65_535))],
    'chunk number 65,536': ['failed', replaceByte(4, varint(65_536))],
    'a chunk number that it had': ['forged', replaceByte(4, varint(0))],
    'a short chunk': ['failed', withSpqr((spqr) => spqr.subarray(0, -1))],
    'bytes after the chunk': ['forged', withSpqr((spqr) => concat(spqr, spqr))],
  };
  for (const [change, [verdict, forgery]] of Object.entries(forgeries))
    it(`[E1] ${verdict === 'forged' ? 'takes' : 'refuses'} an authenticated message with ${change}`, async () => {
      const [alice, bob] = await connected('post-quantum');
      expect(await bob.receive(forge(alice, forgery))).to.eql([verdict]);
    });

  for (const [version, epoch, verdict] of [
    [2, 1, 'forged'],
    [255, 9, 'forged'],
    [2, 0, 'failed'],
    [0, 1, 'failed'],
  ] as const)
    it(`[E1] ${verdict === 'forged' ? 'takes' : 'refuses'} a first answer of version ${version} in epoch ${epoch}`, async () => {
      const [alice, bob] = strangers('versions');
      await alice.start();
      await alice.tell();
      expect(
        await alice.receive(
          forge(
            bob,
            withSpqr(() => Uint8Array.of(version, epoch, 1)),
          ),
        ),
      ).to.eql([verdict]);
      expect(alice.spqr.start).not.to.equal(undefined);
    });

  it('[E1] refuses an index of 33 bits as it parses, since a session with oneself would step towards it', () => {
    const withIndex = (index: number): Bytes => concat(Uint8Array.of(1, 1), varint(index), Uint8Array.of(0));
    expect(readSpqrMessage(withIndex(2 ** 32 - 1)).index).to.equal(2 ** 32 - 1);
    expect(() => readSpqrMessage(withIndex(2 ** 32))).to.throw('An index is out of range');
  });

  it('[E1] refuses a header with a wrong MAC', async () => {
    const [alice] = await connected('header');
    await expectRefusedWhenWhole(alice, 2);
  });

  it('[E1] refuses a key without the hash in its header', async () => {
    const [alice, bob] = await connected('hash');
    await talkUntil([alice, bob], () => exchangeOf(alice).kind === 'collectingCt1');
    await expectRefusedWhenWhole(alice, 36);
  });

  it('[E1] refuses a ciphertext with a wrong MAC', async () => {
    const [alice, bob] = await connected('ciphertext');
    await talkUntil([alice, bob], () => exchangeOf(bob).kind === 'sendingCt2');
    await expectRefusedWhenWhole(bob, 5);
  });

  it('[E1] refuses a key with a coefficient out of range', async () => {
    const [alice, bob] = strangers('range');
    await alice.start();
    const { core } = exchangeOf(alice).value;
    const [ek, seed] = [new Uint8Array(1152).fill(0xff), new Uint8Array(32)];
    const header = concat(seed, sha3_256(concat(ek, seed)));
    const encoder = newEncoder(concat(header, headerMac(core, header)));
    const value = { core: { ...core, ek, dk: new Uint8Array(2400) }, encoder };
    alice.editSpqr({ exchange: { state: { kind: 'sendingHeader', value } } });
    await talkUntil([alice, bob], () => exchangeOf(alice).kind === 'collectingCt1');
    const results = await bob.receive(...(await alice.sendAll(Array(36).fill('chunk'))));
    expect(results).to.eql([...Array(35).fill('chunk'), 'failed']);
  });

  it('[E1] refuses the next epoch until it has begun to send ct2', async () => {
    const [alice, bob] = await connected('early');
    await talkUntil([alice, bob], () => exchangeOf(bob).kind === 'sendingCt1');
    // Bob has the chains of the next epoch already. Alice borrows them, as if she had his ciphertext.
    const chains = bob.spqr.chains!;
    const epochs = chains.epochs.map(({ sending, receiving }) => ({ sending: receiving, receiving: sending }));
    const core = { ...exchangeOf(alice).value.core, epoch: 2 };
    alice.editSpqr({ chains: { ...chains, epochs }, exchange: { state: { kind: 'noKeyPair', value: { core } } } });
    expect(await bob.receive(forge(alice))).to.eql(['failed']);
  });

  it('[E1] numbers chunks from 0 again after 65,535', async () => {
    const [alice, bob] = await connected('wrap');
    const state = exchangeOf(alice) as Extract<Exchange, { kind: 'sendingHeader' }>;
    const encoder = { ...state.value.encoder, next: 65_534 };
    alice.editSpqr({ exchange: { state: { ...state, value: { ...state.value, encoder } } } });
    expect(await bob.receive(...(await alice.sendAll(['a', 'b', 'c', 'd'])).reverse())).to.eql(['d', 'c', 'b', 'a']);
    expect(exchangeOf(bob).kind).to.equal('hasHeader');
  });

  it('[E1] decrypts a late message of the epoch before, and not of one before that', async () => {
    const [alice, bob] = await connected('late');
    const late: Ciphertext[] = [...(await alice.sendAll(['first', 'second']))];
    // One long chain of the Double Ratchet is kept, so that only the post-quantum keys are missing.
    await alice.tell();
    const kept = bob.state.receiving.at(-1)!;
    const deliver = async (ciphertext: Ciphertext): Promise<string[]> => {
      bob.editState({ receiving: [kept, ...bob.state.receiving.slice(-4)] });
      return bob.receive(ciphertext);
    };
    await talkUntil([alice, bob], () => bob.spqr.chains!.sendingEpoch === 1);
    expect(await deliver(late[0]!)).to.eql(['first']);
    await talkUntil([alice, bob], () => bob.spqr.chains!.sendingEpoch === 2);
    expect(await deliver(late[1]!)).to.eql(['failed']);
  });
});
