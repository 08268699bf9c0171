import { ed25519 } from '@noble/curves/ed25519.js';
import { bytesToNumberLE, numberToBytesLE } from '@noble/curves/utils.js';
import { expect } from 'chai';
import { type Bytes, toUtf8 } from '../../src/core/bytes.js';
import { fromRaw } from '../../src/engine/portable/curve.js';
import { PreKeyRecord } from '../../src/engine/portable/prekeys.js';
import { concat } from '../../src/engine/portable/primitives.js';
import { both, ENGINES, expectSame } from './support/both.js';
import { seeded } from './support/chance.js';
import { strangers } from './support/device.js';
import { flipped } from './support/forge.js';

const { libsignal, portable } = ENGINES;
const TEXT = toUtf8('signed');

describe('keys, on both engines', () => {
  const chance = seeded('keys');

  it('[E1] derive the same public key, from a private key that is clamped or not', async () => {
    for (const key of [chance.bytes(32), new Uint8Array(32).fill(0xff), new Uint8Array(32), portable.newPrivateKey()])
      expect(await both('isPublicKey', await both('publicKeyOf', key))).to.equal(true);
    for (const engine of [libsignal, portable]) expect(() => engine.sign(chance.bytes(33), TEXT)).to.throw();
  });

  it('[E1] take only one serialisation of a public key', async () => {
    const key = portable.publicKeyOf(chance.bytes(32));
    for (const other of [key.subarray(0, 32), concat(key, Uint8Array.of(0)), flipped(key, 0), new Uint8Array()])
      expect(await both('isPublicKey', other)).to.equal(false);
  });

  it("[E1] verify each other's signatures, with either sign of the Edwards point, and no altered one", async () => {
    const signs = new Set<number>();
    for (let i = 0; i < 6; i++) {
      const privateKey = chance.bytes(32);
      const key = portable.publicKeyOf(privateKey);
      const signature = (i % 2 ? libsignal : portable).sign(privateKey, TEXT);
      signs.add(signature[63]! >> 7);
      expect(await both('verify', key, TEXT, signature)).to.equal(true);
      expect(await both('verify', key, flipped(TEXT, 0), signature)).to.equal(false);
      const altered = [flipped(signature, 0), flipped(signature, 32), flipped(signature, 63, 0x80)];
      for (const other of [...altered, concat(signature, Uint8Array.of(0))])
        expect(await both('verify', key, TEXT, other)).to.equal(false);
    }
    expect(signs.size).to.equal(2);
  });

  it('[E1] take an unreduced s below 2^253, and none above', async () => {
    const privateKey = chance.bytes(32);
    const signature = portable.sign(privateKey, TEXT);
    const plusOrder = (times: bigint): Bytes => {
      const s = bytesToNumberLE(signature.subarray(32)) + times * ed25519.Point.Fn.ORDER;
      return concat(signature.subarray(0, 32), numberToBytesLE(s, 32));
    };
    expect(await both('verify', portable.publicKeyOf(privateKey), TEXT, plusOrder(1n))).to.equal(true);
    expect(await both('verify', portable.publicKeyOf(privateKey), TEXT, plusOrder(2n))).to.equal(false);
  });

  it('[E1] agree on signatures under keys of small order and keys out of range', async () => {
    const { Fp, ZERO } = ed25519.Point;
    const verdicts = new Set<boolean>();
    for (const u of [0n, 1n, 2n, Fp.ORDER - 1n, Fp.ORDER, Fp.ORDER + 1n, 1n << 255n])
      for (const top of [0, 0x80])
        for (const message of ['a', 'b', 'c']) {
          const signature = concat(ZERO.toBytes(), new Uint8Array(31), Uint8Array.of(top));
          verdicts.add(await both('verify', fromRaw(numberToBytesLE(u, 32)), toUtf8(message), signature));
        }
    expect(verdicts.size).to.equal(2);
  });

  it('[E1] give the same safety number, in either order', async () => {
    const [a, b] = strangers('safety').map(({ local, identityKey }) => ({ accountId: local.accountId, identityKey }));
    const number = await both('safetyNumber', a!, b!);
    expect(number).to.match(/^\d{60}$/);
    expect(await both('safetyNumber', b!, a!)).to.equal(number);
  });

  it("[E1] read each other's prekeys, which have the same layout", async () => {
    const identity = chance.bytes(32);
    for (const signed of [true, false]) {
      const [ours, theirs] = [portable, libsignal].map((engine) => engine.newPreKey(identity, 300, signed));
      for (const part of ['ec', 'kyber'] as const) {
        expectSame(PreKeyRecord.encode(PreKeyRecord.decode(theirs![part])), theirs![part]);
        expect(ours![part].length).to.equal(theirs![part].length);
      }
      await both('publicPreKey', theirs!);
      const { kyberKey, kyberSignature } = await both('publicPreKey', ours!);
      expect(libsignal.verify(libsignal.publicKeyOf(identity), kyberKey, kyberSignature)).to.equal(true);
    }
  });

  it('[E1] make the same secret box, and open no altered one', async () => {
    const [key, nonce, associated] = [chance.bytes(32), chance.bytes(12), toUtf8('purpose')];
    for (const plaintext of [new Uint8Array(), chance.bytes(100)]) {
      const box = await both('encryptBox', key, nonce, plaintext, associated);
      expectSame(await both('decryptBox', key, nonce, box, associated), plaintext);
      expect(await both('decryptBox', key, nonce, flipped(box, -1), associated)).to.equal(undefined);
      expect(await both('decryptBox', key, nonce, box, TEXT)).to.equal(undefined);
      expect(await both('decryptBox', key, nonce.subarray(1), box.subarray(1), associated)).to.equal(undefined);
    }
    for (const engine of [libsignal, portable])
      expect(() => engine.encryptBox(chance.bytes(16), nonce, TEXT, associated)).to.throw();
  });
});
