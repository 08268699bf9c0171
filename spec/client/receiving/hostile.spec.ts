import { IdentityKeyPair, PrivateKey, SenderCertificate, ServerCertificate } from '@signalapp/libsignal-client';
import { expect } from 'chai';
import fc from 'fast-check';
import { inWorld } from 'sealstream/testing';
import { toBase64 } from '../../../src/core/bytes.js';
import { accountIdOf } from '../../../src/wire/account-name.js';
import { content, payloadOf, rawPayload, rogue, serve } from './rogue.js';
import { bodies, glassStore, IDENTIFIED, watch } from './support.js';

const sample = (arbitrary, numRuns) => fc.sample(arbitrary, { seed: 8, numRuns });
const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);
const withField = (value, field) => rawPayload(`${JSON.stringify(value).slice(0, -1)},${field}}`);

/** Bob, whose mail comes only in the pages that a test serves, and Mallory, who writes them. */
async function scene(world) {
  const glass = glassStore();
  const bob = await world.client('bob', { ...IDENTIFIED, autoStart: false, store: glass.store });
  const mallory = await rogue(world, 'mallory', bob);
  const [taken, faults] = [world.record(bob.consume()).values, world.record(bob.faults$).values];
  const requests = world.record(world.traffic({ client: bob, route: ['delivery', 'sealed'] })).values;
  const state = () =>
    ['sessions', 'contacts', 'received', 'prekeys', 'jobs'].map((table) => glass.all(`SELECT * FROM ${table}`));

  /** Each is reported and acknowledged, nothing is asked for or changed, and a good message still arrives. */
  async function expectRefused(mail) {
    const before = state();
    requests.length = 0;
    const { acknowledgedMessageIds } = await serve(world, bob, mail);
    await world.advance('1m');
    expect(acknowledgedMessageIds).to.have.length(mail.length);
    expect(faults.map(({ code, messageId }) => [code, messageId])).to.eql(
      acknowledgedMessageIds.map((id) => ['INVALID_ENVELOPE', id]),
    );
    expect(state()).to.eql(before);
    expect(requests).to.eql([]);
    await serve(world, bob, [await mallory.say('good')]);
    expect(taken.map(({ body }) => body)).to.eql(['good']);
  }
  return { bob, mallory, taken, faults, expectRefused };
}

async function inTurn(items, task) {
  const results = [];
  for (const item of items) results.push(await task(item));
  return results;
}

describe('a hostile peer', () => {
  it('[Y5] changes nothing with content that is ill-typed, oversized, nested or under a forged name', () =>
    inWorld(async (world) => {
      const { mallory, expectRefused } = await scene(world);
      const wrongFields = [
        { kind: '' },
        { kind: 7 },
        { from: 'alice' },
        { from: 'bob' },
        { from: 'MALLORY' },
        { encoding: 'constructor' },
        { clientMessageId: 'x'.repeat(129) },
        { contentType: 'x'.repeat(257) },
        { sentAt: '0' },
        { group: { groupId: '__proto__' } },
      ];
      const payloads = [
        ...wrongFields.map((fields) => payloadOf(content('mallory', fields))),
        payloadOf(content('mallory'), 'x'.repeat(128 * 1024 + 1)),
        payloadOf(content('mallory'), '').subarray(0, 40),
        ...['', 'null', nested(50_000), `{"__proto__":${JSON.stringify(content('mallory'))}}`].map(rawPayload),
      ];
      const plaintexts = sample(fc.uint8Array({ maxLength: 200, size: 'max' }), 40).map((noise) =>
        // A later version is kept, not refused.
        noise.fill(noise[16] & 1, 16, 17),
      );
      const mail = [...payloads.map((payload) => ({ payload })), ...plaintexts.map((plaintext) => ({ plaintext }))];
      await expectRefused(await inTurn(mail, mallory.write));
    }));

  it('[K2] cannot name a sender, a recipient or a prototype through extra fields', () =>
    inWorld(async (world) => {
      const { bob, mallory, taken } = await scene(world);
      const claims = {
        to: 'carol',
        sentTo: 'carol',
        sender: { account: 'bob', deviceId: 2 },
        id: 'chosen',
        groupId: 'g',
      };
      await serve(world, bob, [
        await mallory.write({ payload: withField(content('mallory', claims), '"__proto__":{"polluted":1}') }),
      ]);
      const [{ id, ...rest }] = taken;
      expect(id).not.to.equal('chosen');
      expect(rest).to.eql({
        clientMessageId: 'id',
        sender: { account: 'mallory', deviceId: 1 },
        body: '',
        sentAt: 0,
        arrivedSealed: false,
      });
      expect({}).not.to.have.property('polluted');
    }));

  it("touches none of another's sends with a receipt, and blocks nothing by nesting it deeply", () =>
    inWorld(async (world) => {
      const { bob, mallory, faults } = await scene(world);
      await world.client('carol');
      await bob.send('carol', 'hello', { clientMessageId: 'to-carol' });
      const [receipts, statuses] = [world.record(bob.receipts$).values, world.record(bob.outbox$).values];
      const receipt = {
        kind: 'receipt',
        from: 'mallory',
        state: 'read',
        clientMessageIds: ['to-carol', 'to-mallory', '\0'],
        at: 0,
      };
      await serve(world, bob, [await mallory.write({ payload: withField(receipt, `"extra":${nested(50_000)}`) })]);
      expect(faults).to.eql([]);
      expect(receipts.map(({ clientMessageIds }) => clientMessageIds)).to.eql([['to-mallory']]);
      expect(statuses).to.eql([{ clientMessageId: 'to-mallory', state: 'read', to: 'mallory' }]);
    }));

  it('leaves no failed work with any mix of fields in any kind of content', () =>
    inWorld(async (world) => {
      const { bob, mallory, taken, faults } = await scene(world);
      const [key, groupId] = [Buffer.alloc(32).toString('base64'), Buffer.alloc(32).toString('base64url')];
      const all = content('mallory', {
        ...{ state: 'delivered', clientMessageIds: ['to-mallory'], at: 0, serials: [1], groupId, senderKey: key },
        group: { groupId, key, revision: 1, hash: groupId },
      });
      const kinds = fc.constantFrom('message', 'receipt', 'sender-key', 'group', 'lost', 'linked', 'synced');
      const changes = fc.dictionary(
        fc.constantFrom(...Object.keys(all)),
        fc.oneof(fc.constant(undefined), fc.jsonValue()),
        { maxKeys: 2 },
      );
      const mail = await inTurn(sample(fc.tuple(kinds, changes), 99), ([kind, changed]) =>
        mallory.write({ payload: payloadOf({ ...all, kind, ...changed }) }),
      );
      const result = await serve(world, bob, [...mail, await mallory.say('good')]);
      expect(result.failedMessageIds).to.eql([]);
      expect(taken.at(-1).body).to.equal('good');
      expect(faults.map(({ code }) => code))
        .to.include('INVALID_ENVELOPE')
        .and.not.to.include('INTERNAL');
    }));

  it('[Y5] [K2] gets nowhere under a certificate that is forged, expired, or somebody else’s', () =>
    inWorld(async (world) => {
      const { bob, mallory, taken, expectRefused } = await scene(world);
      const carol = await rogue(world, 'carol', bob);
      const [root, server] = [PrivateKey.generate(), PrivateKey.generate()];
      const { accountId, identityPrivateKey } = mallory.local;
      const identityKey = PrivateKey.deserialize(identityPrivateKey).getPublicKey();
      const signer = ServerCertificate.new(1, server.getPublicKey(), root);
      const forged = SenderCertificate.new(accountId, null, 1, identityKey, 2 ** 50, signer, server);
      const { certificate, expiresAt } = mallory.certificate;
      await expectRefused([
        await mallory.say('forged', toBase64(forged.serialize())),
        await mallory.say('stolen', carol.certificate.certificate),
        { ...(await mallory.say('expired', certificate)), enqueuedAt: expiresAt + 1 },
      ]);
      await serve(world, bob, [{ ...(await mallory.say('in time', certificate)), enqueuedAt: expiresAt }]);
      expect(taken[1]).to.include({ body: 'in time', arrivedSealed: true });
    }));
});

describe('a hostile Relay', () => {
  it('[Y5] changes nothing with envelopes of noise, or senders that are no address', () =>
    inWorld(async (world) => {
      const { mallory, expectRefused } = await scene(world);
      const { sender, envelope } = await mallory.say('unused');
      const noise = sample(fc.uint8Array({ maxLength: 400, size: 'max' }), 40).map((bytes) =>
        Buffer.from(bytes).toString('base64'),
      );
      await expectRefused([
        ...['', '!?', 'A'.repeat(500_000), ...noise].flatMap((text) => [
          { envelope: text },
          { envelope: text, sender },
        ]),
        { envelope },
        { envelope, sender: { ...sender, accountId: '__proto__' } },
      ]);
    }));

  it('gets no other body to the app, and blocks nothing, by cutting envelopes or changing their bytes', () =>
    inWorld(async (world) => {
      const { bob, mallory, taken, faults } = await scene(world);
      const edits = fc.record({
        sealed: fc.boolean(),
        cut: fc.boolean(),
        at: fc.nat(700),
        mask: fc.integer({ min: 1, max: 255 }),
      });
      const mail = await inTurn(sample(edits, 99), async ({ sealed, cut, at, mask }) => {
        const message = await mallory.say('true', sealed && mallory.certificate.certificate);
        const bytes = Buffer.from(message.envelope, 'base64');
        bytes[at % bytes.length] ^= mask;
        return { ...message, envelope: bytes.subarray(0, cut ? at % bytes.length : undefined).toString('base64') };
      });
      const result = await serve(world, bob, [...mail, await mallory.say('good')]);
      expect(result.acknowledgedMessageIds).to.have.length(100);
      expect(taken.map(({ body }) => body).filter((body) => body !== 'true')).to.eql(['good']);
      expect([...new Set(faults.map(({ code }) => code))]).to.have.members(['INVALID_ENVELOPE', 'DECRYPTION_FAILED']);
    }));

  it('shows nothing twice by replaying ciphertext, as it was, under a new serial, or from another sender', () =>
    inWorld(async (world) => {
      const { bob, mallory, taken, faults } = await scene(world);
      const message = await mallory.say('once');
      await serve(world, bob, [message, message]);
      await serve(world, bob, [message]);
      expect(faults).to.eql([]);
      const renumbered = Buffer.from(message.envelope, 'base64').fill(7, 8, 10).toString('base64');
      const posing = ['carol', 'bob'].map((name) => ({
        ...message,
        sender: { accountId: accountIdOf(name), deviceId: 2 },
      }));
      await serve(world, bob, [{ ...message, envelope: renumbered }, ...posing, await mallory.say('good')]);
      expect(taken.map(({ body }) => body)).to.eql(['once', 'good']);
    }));

  it('[K2] cannot certify another identity for a pinned account, although it holds the trust root', () =>
    inWorld(async (world) => {
      const [root, server, identity] = [PrivateKey.generate(), PrivateKey.generate(), IdentityKeyPair.generate()];
      world.intercept({ client: 'bob', route: 'auth/register' }, async (_, forward) => ({
        body: { ...(await forward()).body, trustRoot: toBase64(root.getPublicKey().serialize()) },
      }));
      const { mallory, faults, expectRefused } = await scene(world);
      const signer = ServerCertificate.new(1, server.getPublicKey(), root);
      const issued = SenderCertificate.new(
        accountIdOf('mallory'),
        null,
        1,
        identity.publicKey,
        2 ** 50,
        signer,
        server,
      );
      const [certificate, sealer] = [
        toBase64(issued.serialize()),
        { ...mallory.local, identityPrivateKey: identity.privateKey.serialize() },
      ];
      await expectRefused([await mallory.write({ payload: payloadOf(content('mallory')), certificate, sealer })]);
      expect(faults[0].message).to.contain('another identity');
    }));

  it("[K2] cannot pass a first message off as another account's", () =>
    inWorld(async (world) => {
      const [alice, bob] = [await world.client('alice'), await world.client('bob')];
      const { read } = watch(world, bob);
      const carol = await world.client('carol');
      const changes = world.record(bob.identityChanges$).values;
      world.intercept({ client: bob, route: 'frame/durable-message', times: 1 }, async ({ body }, forward) => {
        await forward({
          ...body,
          message: { ...body.message, sender: { accountId: accountIdOf('carol'), deviceId: 1 } },
        });
      });
      await alice.send('bob', 'from alice');
      await carol.send('bob', 'from carol');
      await world.advance('1m');
      expect({ read, changes }).to.eql({ read: ['from carol'], changes: [] });
    }));

  for (const [from, to] of [
    ['ephemeral', 'durable'],
    ['durable', 'ephemeral'],
  ]) {
    it(`[K4] cannot move a message from the ${from} channel to the ${to} one, or spoil it by trying`, () =>
      inWorld(async (world) => {
        const [alice, bob] = [await world.client('alice'), await world.client('bob')];
        const { read, faults } = watch(world, bob);
        const seen = { durable: read, ephemeral: world.record(bob.ephemeral$.pipe(bodies)).values };
        world.intercept({ client: bob, route: `frame/${from}-message`, times: 1 }, async ({ body }, forward) => {
          await forward({ type: `${to}-message`, message: { ...body.message, messageId: 'moved' } });
          await forward(body);
        });
        await world.advance('1s');
        await alice.send('bob', 'a', { ephemeral: from === 'ephemeral' });
        await world.advance('1m');
        await alice.send('bob', 'b', { ephemeral: to === 'ephemeral' });
        await world.advance('1m');
        expect(seen).to.eql({ [from]: ['a'], [to]: ['b'] });
        expect(faults[0]).to.equal('DECRYPTION_FAILED');
      }));
  }

  it('shows a replayed ephemeral message once', () =>
    inWorld(async (world) => {
      const [alice, bob] = [await world.client('alice'), await world.client('bob')];
      const seen = world.record(bob.ephemeral$.pipe(bodies)).values;
      world.intercept({ client: bob, route: 'frame/ephemeral-message' }, async ({ body }, forward) => {
        for (const copy of ['x', 'y'])
          await forward({ ...body, message: { ...body.message, messageId: copy + body.message.messageId } });
      });
      await world.advance('1s');
      for (const text of 'ab') await alice.send('bob', text, { ephemeral: true });
      await world.advance('1s');
      expect(seen).to.eql(['a', 'b']);
    }));
});
