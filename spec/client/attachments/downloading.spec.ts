import { expect } from 'chai';
import { map } from 'rxjs';
import { FileCipher } from '../../../src/protocol/attachments.js';
import { codeOf, failureOf, withDevices } from '../groups/support.js';
import { content, payloadOf, rogue, serve } from '../receiving/rogue.js';
import { DOWNLOAD, indexOf, isWhole, MIB, noise, PART, read, withFile } from './support.js';

const SIZE = 3 * PART + 1000;

/** Bob has a message with a file. */
const withSent = (size, test) =>
  withDevices(async (world) => {
    const [alice, bob] = await world.devices('alice bob');
    await alice.send('bob', 'look', withFile(size)).then(world.settle);
    const fetched = world.record(world.traffic({ route: DOWNLOAD }).pipe(map(indexOf))).values;
    await test({
      ...world,
      alice,
      bob,
      fetched,
      attachment: bob.got[0].attachments[0],
      bytes: noise(size, 'photo.jpg'),
    });
  });

describe('downloading attachments', () => {
  it('starts at any offset, fetches nothing before it, and tells its progress', () =>
    withSent(SIZE, async ({ bob, attachment, bytes, fetched, record }) => {
      for (const offset of [0, 1, PART - 1, PART, SIZE - 1, SIZE])
        expect((await read(bob, attachment, { offset })).equals(bytes.subarray(offset)), `from ${offset}`).to.equal(
          true,
        );
      fetched.length = 0;
      const transfers = record(bob.attachments.transfers$);
      await read(bob, attachment, { offset: 2 * PART + 5 });
      expect(fetched).to.eql([4, 2, 3]);
      expect(transfers.values).to.eql(
        [2 * PART + 5, 3 * PART, SIZE].map((bytes) => ({ id: attachment.id, direction: 'down', bytes, size: SIZE })),
      );
    }));

  it('[D1] fetches the parts that hold only padding, and hands out none of it', () =>
    withSent(16 * MIB + 1, async ({ bob, attachment, fetched }) => {
      expect([await isWhole(bob, attachment), fetched.length]).to.eql([true, 19]);
    }));

  it('[D1] fails at a part that was changed, cut, reordered, swapped or forged, and hands out only those before it', () =>
    withSent(SIZE, async ({ alice, bob, attachment, bytes, intercept, settle, hold }) => {
      await alice.send('bob', 'the same content', withFile(SIZE, 'other')).then(settle);
      const forged = await hold(new FileCipher(attachment).encryptPart(1, new Uint8Array(PART)));
      const attacks = {
        changed: async (forward) => (await forward()).body.map((byte, at) => (at === 7 ? byte ^ 1 : byte)),
        cut: async (forward) => (await forward()).body.slice(0, -1),
        reordered: async (forward) => (await forward({ attachmentId: attachment.id, index: 2 })).body,
        swapped: async (forward) => (await forward({ attachmentId: bob.got[1].attachments[0].id, index: 1 })).body,
        'forged by somebody who has the key': async () => forged.part,
      };
      for (const [name, attack] of Object.entries(attacks)) {
        const mend = intercept({ route: DOWNLOAD }, async (request, forward) =>
          indexOf(request) === 1 ? { body: await attack(forward) } : undefined,
        );
        const reader = (await bob.attachments.download(attachment)).getReader();
        expect(bytes.subarray(0, PART).equals((await reader.read()).value), name).to.equal(true);
        expect(await codeOf(reader.read()), name).to.equal('ATTACHMENT_INVALID');
        mend();
      }
    }));

  it('[D1] refuses a pointer with a false size, key or digest before it gives a stream', () =>
    withSent(SIZE, async ({ bob, attachment }) => {
      const other = noise(32).toString('base64');
      const sizes = [SIZE - 1, SIZE + 1, PART, 1, 2 ** 32, 2 ** 53, 0, -1, 1.5, '9'].map((size) => ({ size }));
      for (const lie of [...sizes, { key: other }, { digest: other }, { key: undefined }, { id: '../../x' }])
        expect(await codeOf(bob.attachments.download({ ...attachment, ...lie })), JSON.stringify(lie)).to.equal(
          'ATTACHMENT_INVALID',
        );
      for (const args of [
        [],
        [attachment.id],
        [attachment, { offset: SIZE + 1 }],
        [attachment, { offset: -1 }],
        [attachment, { start: 1 }],
        [attachment, { signal: {} }],
      ])
        expect(await codeOf(bob.attachments.download(...args))).to.equal('INVALID_ARGUMENT');
    }));

  it("hands over a peer's message without its ill-formed attachments, and says so", () =>
    withSent(1, async (world) => {
      const { bob, attachment } = world;
      const mallory = await rogue(
        { ...world, client: async (...args) => (await world.device(...args)).client },
        'mallory',
        bob,
      );
      const lists = [
        [
          { ...attachment, size: -1 },
          { ...attachment, path: '/etc' },
        ],
        'none',
        null,
        Array(40).fill(attachment),
      ];
      for (const [index, attachments] of lists.entries()) {
        const payload = payloadOf(content('mallory', { clientMessageId: `${index}`, attachments }));
        await serve(world, bob.client, [await mallory.write({ payload })]);
      }
      expect(bob.got.slice(1).map(({ attachments }) => attachments)).to.eql([
        [attachment],
        undefined,
        undefined,
        Array(32).fill(attachment),
      ]);
      expect(bob.faults).to.eql(Array(4).fill('ATTACHMENT_INVALID'));
    }));

  it('[D4] fetches only a few parts ahead of a slow reader, and none once it cancels', () =>
    withSent(5 * MIB, async ({ bob, attachment, fetched, advance }) => {
      const reader = (await bob.attachments.download(attachment)).getReader();
      await advance('1m');
      expect(fetched).to.eql([21, 0]);
      await reader.read();
      await reader.read();
      await advance('1h');
      expect(fetched).to.eql([21, 0, 1, 2, 3, 4, 5]);
      await reader.cancel();
      await advance('1m');
      expect(fetched).to.have.length(7);
    }));

  it('ends at once, with no request left, when its signal aborts or the client stops', () =>
    withSent(5 * MIB, async ({ bob, attachment, intercept, advance }) => {
      const reason = new Error('enough');
      expect(await failureOf(bob.attachments.download(attachment, { signal: AbortSignal.abort(reason) }))).to.equal(
        reason,
      );
      intercept({ route: DOWNLOAD }, (request) => (indexOf(request) < 21 ? 'hung' : undefined));
      const controller = new AbortController();
      const aborted = failureOf(read(bob, attachment, { signal: controller.signal }));
      await advance('1s');
      controller.abort(reason);
      expect(await aborted).to.equal(reason);
      const stopped = codeOf(read(bob, attachment));
      await advance('1s').then(bob.stop);
      expect(await stopped).to.equal('CLIENT_STOPPED');
    }));

  it('[D6] carries no token, and ends with the retention', () =>
    withSent(1, async ({ bob, attachment, record, traffic, fastForward }) => {
      const requests = record(traffic({ route: DOWNLOAD }));
      await fastForward('29d');
      expect(await isWhole(bob, attachment)).to.equal(true);
      expect(requests.values.map(({ sealed, headers }) => [sealed, headers.authorization])).to.eql(
        Array(2).fill([true, undefined]),
      );
      await fastForward('1d');
      expect(await failureOf(read(bob, attachment))).to.include({ code: 'ATTACHMENT_EXPIRED', retryable: false });
    }));

  it("outlasts a restart of the Relay, and does not take a proxy's page for a part", () =>
    withSent(SIZE, async ({ bob, attachment, restartRelay, intercept }) => {
      intercept({ route: DOWNLOAD, times: 1 }, { body: '<html>Sign in' });
      const [whole] = await Promise.all([isWhole(bob, attachment), restartRelay({ downFor: '10s', crash: true })]);
      expect(whole).to.equal(true);
    }));
});
