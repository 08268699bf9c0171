import { expect } from 'chai';
import type { Bytes } from '../../src/core/bytes.js';
import { type Ciphertext, CIPHERTEXT } from '../../src/engine/engine.js';
import { concat } from '../../src/engine/portable/primitives.js';
import { embed } from '../../src/engine/portable/protobuf.js';
import { SessionRecord, State } from '../../src/engine/portable/session-record.js';
import { both, bothDecrypt, expectSame } from './support/both.js';
import { connected, strangers } from './support/device.js';
import { flipped, forge, type Forgery, SMALL_ORDER_KEY } from './support/forge.js';
import { nestedGroups, varint } from './support/mutations.js';

describe('the Double Ratchet, on both engines', () => {
  it('[E1] decrypts out of order, once each, and a refused message leaves no trace in its batch', async () => {
    const [alice, bob] = await connected('order');
    const [a, b, c] = (await alice.sendAll(['a', 'b', 'c'])) as [Ciphertext, Ciphertext, Ciphertext];
    const altered = { ...c, bytes: flipped(c.bytes, -1) };
    expectSame(await bothDecrypt(bob.session, [altered], []), { results: ['failed'] });
    const unknown = { ...a, type: CIPHERTEXT.senderKey };
    const results = await bob.receive(altered, c, c, unknown, a, b, a);
    expect(results).to.eql(['failed', 'c', 'failed', 'ill-formed', 'a', 'b', 'failed']);
  });

  const appended = (extra: Bytes): Forgery => ({ bytes: (genuine) => concat(genuine, extra) });
  const forgeries: Record<string, [verdict: string, forgery: Forgery]> = {
    'nothing changed': ['forged', {}],
    'any low half of the version byte': ['forged', { bytes: (genuine) => genuine.with(0, 0x4f) }],
    'version 3': ['failed', { bytes: (genuine) => genuine.with(0, 0x34) }],
    'version 2': ['ill-formed', { bytes: (genuine) => genuine.with(0, 0x24) }],
    'a ratchet key of small order': ['failed', { fields: () => ({ ratchetKey: SMALL_ORDER_KEY }) }],
    'a short ratchet key': [
      'ill-formed',
      { fields: ({ ratchetKey }) => ({ ratchetKey: ratchetKey!.subarray(0, 32) }) },
    ],
    'no counter': ['ill-formed', { fields: () => ({ counter: undefined }) }],
    'an empty ciphertext': ['failed', { fields: () => ({ ciphertext: new Uint8Array() }) }],
    'bad padding': ['failed', { fields: ({ ciphertext }) => ({ ciphertext: concat(ciphertext!, ciphertext!) }) }],
    'empty addresses': ['failed', { fields: () => ({ addresses: new Uint8Array() }) }],
    'an unknown field': ['forged', appended(Uint8Array.of(0x48, 1))],
    'a known field of another wire type': ['ill-formed', appended(Uint8Array.of(0x1a, 0))],
    'field number 0': ['ill-formed', appended(Uint8Array.of(0, 0))],
    'a field that ends early': ['ill-formed', appended(Uint8Array.of(0x4a, 2, 0))],
    'a varint of 64 bits': ['forged', appended(concat(Uint8Array.of(0x48), varint(2n ** 64n - 1n)))],
    'a varint of 65 bits': ['ill-formed', appended(concat(Uint8Array.of(0x48), varint(2n ** 64n)))],
    '100 nested groups': ['forged', appended(nestedGroups(100))],
    '101 nested groups': ['ill-formed', appended(nestedGroups(101))],
    'a field in the 100th group': ['ill-formed', appended(nestedGroups(100, Uint8Array.of(0x48, 1)))],
    'a group that another ends': ['ill-formed', appended(Uint8Array.of(0x4b, 0x54))],
    'the end of no group': ['ill-formed', appended(Uint8Array.of(0x4c))],
  };
  for (const [change, [verdict, forgery]] of Object.entries(forgeries))
    it(`[E1] ${verdict === 'forged' ? 'takes' : 'refuses'} an authenticated message with ${change}`, async () => {
      const [alice, bob] = await connected('forgeries');
      expect(await bob.receive(forge(alice, forgery))).to.eql([verdict]);
    });

  it('[E1] tries no archived state on a duplicate', async () => {
    const [alice, bob] = await connected('duplicate');
    const [message, before] = [await alice.send('once'), bob.state];
    expect(await bob.receive(message)).to.eql(['once']);
    bob.record = SessionRecord.encode({ current: bob.state, archived: [embed(State, before)] });
    expect(await bob.receive(message)).to.eql(['failed']);
  });

  it('[E1] keeps 5 receiving chains', async () => {
    const [alice, bob] = await connected('chains');
    const late: Ciphertext[] = [];
    for (let turn = 0; turn < 6; turn++) {
      late.push(await alice.send(`late ${turn}`));
      await alice.tell();
      await bob.tell();
    }
    expect(await bob.receive(late[0]!, late[1]!)).to.eql(['failed', 'late 1']);
  });

  it('[E1] knows its sending ratchet key until the next turn', async () => {
    const [alice, bob] = await connected('ratchet key');
    const { ratchetKey } = alice.state.sending!;
    expect(await both('sendsUnder', alice.record!, ratchetKey)).to.equal(true);
    expect(await both('sendsUnder', (await both('archiveSession', alice.record!))!, ratchetKey)).to.equal(false);
    await alice.tell();
    await bob.tell();
    expect(await both('sendsUnder', alice.record!, ratchetKey)).to.equal(false);
  });
});

describe('retry requests, on both engines', () => {
  it('[E1] have the same bytes for each type of message, and name its ratchet key', async () => {
    const [alice, bob] = strangers('retry');
    await alice.start();
    const first = [await alice.send(), alice.state.sending!.ratchetKey] as const;
    await alice.tell();
    const later = [await bob.send(), bob.state.sending!.ratchetKey] as const;
    const group = [{ type: CIPHERTEXT.senderKey, bytes: new Uint8Array() }, undefined] as const;
    for (const [failed, ratchetKey] of [first, later, group])
      for (const serial of [0, Number.MAX_SAFE_INTEGER]) {
        const wrapped = await both('wrapRetryRequest', (await both('writeRetryRequest', failed, serial, 3))!);
        expectSame(await both('readRetryRequest', wrapped.bytes), { serial, deviceId: 3, ratchetKey });
        expect(await both('writeRetryRequest', wrapped, serial, 3)).to.equal(undefined);
      }
  });

  it('[E1] are refused without their marks, or with a serial that is too large', async () => {
    const withSerial = (serial: bigint): Bytes =>
      concat(Uint8Array.of(0xc0, 0x42, 9, 0x10), varint(serial), Uint8Array.of(0x80));
    const good = withSerial(2n ** 53n - 1n);
    expect(await both('readRetryRequest', good)).not.to.equal(undefined);
    for (const bad of [flipped(good, 0), flipped(good, -1), withSerial(2n ** 53n)])
      expect(await both('readRetryRequest', bad)).to.equal(undefined);
  });
});
