import { rejects } from 'node:assert';
import { gcmsiv } from '@noble/ciphers/aes.js';
import { expect } from 'chai';
import { type Bytes, toUtf8 } from '../../src/core/bytes.js';
import { DAY_MS } from '../../src/core/durations.js';
import { CIPHERTEXT, type SealedContent, type SealedRecipient } from '../../src/engine/engine.js';
import { uuidToBytes } from '../../src/engine/portable/addresses.js';
import { agreeWith, fromRaw, keyPairOf, rawOf } from '../../src/engine/portable/curve.js';
import { createPortableEngine } from '../../src/engine/portable/engine.js';
import { concat, derive } from '../../src/engine/portable/primitives.js';
import { writeContent } from '../../src/engine/portable/sealed-content.js';
import { sealV1 } from '../../src/engine/portable/sealed-sender-v1.js';
import { Authority, cutFor } from './support/authority.js';
import { both, ENGINES, expectSame } from './support/both.js';
import { seeded } from './support/chance.js';
import { Device, NOW, strangers } from './support/device.js';
import { flipped } from './support/forge.js';

const { libsignal, portable } = ENGINES;
const chance = seeded('sealed sender');
const authority = new Authority(chance);
const [alice, bob] = strangers('sealed');
const carol = new Device(chance);
const certificate = authority.certificate(alice);

describe('certificates, on both engines', () => {
  const { accountId, deviceId } = alice.local;
  const read = (bytes: Bytes): Promise<unknown> => both('readCertificate', bytes, authority.trustRoot);

  it('[E1] say the same, with the account as text or as bytes', async () => {
    const claims = { accountId, deviceId, identityKey: alice.identityKey, expiresAt: NOW + DAY_MS };
    expectSame(await read(certificate), claims);
    const asBytes = { accountId: undefined, accountBytes: uuidToBytes(accountId), phone: '+1' };
    expectSame(await read(authority.certificate(alice, asBytes)), claims);
  });

  const faults: Record<string, () => Bytes> = {
    'a wrong signature': () => flipped(certificate, -9),
    'a signer under another root': () => new Authority(chance).certificate(alice),
    'a revoked signer': () => authority.certificate(alice, { signer: authority.serverCertificate(0xdeadc357) }),
    "one of Signal's servers as its signer": () => authority.certificate(alice, { signer: undefined, signerId: 2 }),
    'no signer': () => authority.certificate(alice, { signer: undefined }),
    'no account': () => authority.certificate(alice, { accountId: undefined }),
    'device 0': () => authority.certificate(alice, { deviceId: 0 }),
    'device 128': () => authority.certificate(alice, { deviceId: 128 }),
    'an expiry of 2^53': () => authority.certificate(alice, { expiresAt: 2 ** 53 }),
  };
  for (const [fault, make] of Object.entries(faults))
    it(`[E1] are refused with ${fault}`, async () => expect(await read(make())).to.equal(undefined));
});

describe('sealed sender, on both engines', () => {
  const contents: SealedContent[] = Object.values(CIPHERTEXT).map((type, i) => ({
    ciphertext: { type, bytes: chance.bytes(100 * i) },
    header: chance.bytes(i && 10),
  }));
  const content = contents[1]!;
  const recipient = ({ local, identityKey }: Device, change = {}): SealedRecipient => ({
    ...local,
    identityKey,
    ...change,
  });
  const recipients = [
    recipient(bob, { deviceId: 1, registrationId: 0x3fff }),
    recipient(bob, { deviceId: 127 }),
    recipient(carol),
  ];
  const opens = async (envelope: Bytes, by = bob): Promise<boolean> =>
    !!(await both('unseal', by.local, [envelope]))[0];
  const forBob = async (certified = certificate): Promise<Bytes[]> => [
    ...(await portable.seal(alice.local, certified, bob.identityKey, [content])),
    cutFor(await portable.sealForMany(alice.local, certified, recipients, content), bob),
  ];
  const expand = (label: string, length: number, ...parts: Bytes[]): Bytes =>
    derive({ secret: concat(...parts), info: `Sealed Sender v2: ${label}` }, length)[0];
  const xor = (a: Bytes, b: Bytes): Bytes => a.map((value, i) => value ^ b[i]!);

  for (const [name, engine] of Object.entries(ENGINES))
    it(`[E1] opens what ${name} sealed, for one and for many, in a batch with a bad envelope`, async () => {
      const sealed = await engine.seal(alice.local, certificate, bob.identityKey, contents);
      const shared = await engine.sealForMany(alice.local, certificate, recipients, content);
      const expected = [...contents, content].map((one) => ({ ...one, certificate }));
      const batch = [toUtf8('bad'), ...sealed, cutFor(shared, bob)];
      expectSame(await both('unseal', bob.local, batch), [undefined, ...expected]);
      expect(await opens(cutFor(shared, carol), carol)).to.equal(true);
    });

  it('[E1] seals for many with the same bytes, from the same seed', async () => {
    const expected = await libsignal.sealForMany(alice.local, certificate, recipients, content);
    const part = cutFor(expected, bob);
    const ephemeralKey = fromRaw(part.subarray(49, 81));
    const secret = await (await agreeWith(bob.local.identityPrivateKey))(ephemeralKey);
    const seed = xor(part.subarray(1, 33), expand('DH', 32, secret, ephemeralKey, bob.identityKey));
    const replaying = createPortableEngine({ ...chance, bytes: () => seed });
    expectSame(await replaying.sealForMany(alice.local, certificate, recipients, content), expected);
  });

  it('[E1] opens no envelope that is for another, or has any part altered', async () => {
    for (const envelope of await forBob()) {
      expect(await opens(envelope, carol)).to.equal(false);
      expect(await opens(envelope.with(0, 0x33))).to.equal(false);
      for (const position of [10, 40, 60, 75, 100, -20, -1])
        expect(await opens(flipped(envelope, position)), `byte ${position}`).to.equal(false);
    }
  });

  it("[E1] opens no envelope with another sender's certificate", async () => {
    for (const envelope of await forBob(authority.certificate(carol))) expect(await opens(envelope)).to.equal(false);
  });

  it("[E1] opens no envelope with bytes after the sender's key", async () => {
    const identity = await keyPairOf(alice.local.identityPrivateKey);
    const padded = { ...identity, publicKey: concat(identity.publicKey, Uint8Array.of(0)) };
    expect(await opens(await sealV1(padded, bob.identityKey, writeContent(certificate, content), chance))).to.equal(
      false,
    );
  });

  it('[E1] opens no envelope whose content is of an unknown type', async () => {
    const unknown = writeContent(certificate, { ...content, ciphertext: { type: 4, bytes: toUtf8('x') } });
    const identity = await keyPairOf(alice.local.identityPrivateKey);
    expect(await opens(await sealV1(identity, bob.identityKey, unknown, chance))).to.equal(false);
  });

  it('[E1] opens no envelope for many whose ephemeral key does not come from its seed', async () => {
    const seed = chance.bytes(32);
    const sealWith = async (ephemeralPrivateKey: Bytes): Promise<Bytes> => {
      const { publicKey, agree } = await keyPairOf(ephemeralPrivateKey);
      const masked = xor(seed, expand('DH', 32, await agree(bob.identityKey), publicKey, bob.identityKey));
      const secret = await (await agreeWith(alice.local.identityPrivateKey))(bob.identityKey);
      const tag = expand('DH-sender', 16, secret, publicKey, masked, alice.identityKey, bob.identityKey);
      const body = gcmsiv(expand('K', 32, seed), new Uint8Array(12)).encrypt(writeContent(certificate, content));
      return concat(Uint8Array.of(0x22), masked, tag, rawOf(publicKey), body);
    };
    expect(await opens(await sealWith(expand('r (2023-08)', 32, seed)))).to.equal(true);
    expect(await opens(await sealWith(chance.bytes(32)))).to.equal(false);
  });

  it('[E1] seals with no ill-formed certificate, and for no impossible device', async () => {
    for (const engine of [libsignal, portable]) {
      await rejects(engine.seal(alice.local, toUtf8('bad'), bob.identityKey, contents));
      await rejects(engine.sealForMany(alice.local, toUtf8('bad'), recipients, content));
      for (const change of [{ registrationId: 0x4000 }, { deviceId: 128 }, { accountId: 'abcd' }])
        await rejects(engine.sealForMany(alice.local, certificate, [recipient(bob, change)], content));
    }
  });
});
