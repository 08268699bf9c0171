import { expect } from 'chai';
import fc from 'fast-check';
import { errorResponse, routes } from '../../../src/wire/routes.js';
import { createGroup } from '../support/groups.js';
import { cleanUps } from '../support/server.js';
import { virtualRelay } from '../support/virtual-relay.js';
import { idsOf, postTo, preKey, randomId, signedKey, textsOf } from '../support/wire-client.js';

const SEED = 20_260_101;

const nasty = fc.oneof(
  fc.jsonValue({ maxDepth: 2 }),
  fc.constantFrom(undefined, -1, 0, 1.5, 128, 2 ** 31, 2 ** 53 - 1, 1e308, '', '\u0000', '\ud800', "'; --", 'A', '=='),
  fc.constantFrom('A'.repeat(43), 'A'.repeat(44), '9'.repeat(30), 'A'.repeat(70_000), [], Array(1001).fill({})),
  fc.constant(JSON.parse('{"__proto__":{"polluted":true},"constructor":{"prototype":{"polluted":true}}}')),
);

const pathsOf = (value, path: string[] = []) => [
  path,
  ...(typeof value === 'object' ? Object.keys(value).flatMap((key) => pathsOf(value[key], [...path, key])) : []),
];

const replaced = (value, [key, ...rest], by) =>
  key === undefined ? by : Object.assign(structuredClone(value), { [key]: replaced(value[key], rest, by) });

/** A valid request with one field replaced, cut short, or with one character changed. */
function corruptions(valid) {
  const json = JSON.stringify(valid);
  const at = fc.nat(json.length);
  return fc.oneof(
    {
      weight: 4,
      arbitrary: fc
        .tuple(fc.constantFrom(...pathsOf(valid)), nasty)
        .map(([path, by]) => JSON.stringify(replaced(valid, path as any, by)) ?? ''),
    },
    at.map((end) => json.slice(0, end)),
    fc.tuple(at, fc.constantFrom(...'A0/"\\')).map(([index, by]) => json.slice(0, index) + by + json.slice(index + 1)),
    fc.constant(`${json.slice(0, -1)},"deep":${'['.repeat(20_000)}${']'.repeat(20_000)}}`),
  );
}

const SECRET = 'A'.repeat(22) + '==';
const adminToken = 't'.repeat(32);

describe('A Relay with a hostile client', () => {
  const later = cleanUps();
  let relay, mallory, alice, bob;
  beforeEach(async () => {
    relay = await virtualRelay(later, { adminToken });
    [mallory, alice, bob] = [await relay.join('mallory'), await relay.join('alice'), await relay.join('bob')];
    await alice.send(bob, ['before']);
  });

  async function expectUnharmed() {
    await alice.send(bob, ['after']);
    expect(textsOf((await bob.drain()).messages)).to.eql(['before', 'after']);
    expect(relay.logs).to.eql([]);
    expect({}).not.to.have.property('polluted');
  }

  async function validRequests() {
    const target = await relay.join('target', { oneTimeKeys: [preKey(2)] });
    const group = await createGroup(mallory, [target]);
    const { groupId } = group;
    const newcomer = relay.newDevice('newcomer', { oneTimeKeys: [preKey(2)] });
    const { accountId, deviceId, deviceKey } = mallory;
    const post = postTo(target, 'x', { partial: false, ephemeral: false, relayReceipt: true });
    const file = { attachmentId: 'a'.repeat(32), paddedSize: 1024, index: 0 };
    return {
      ...{ createFile: file, uploadPart: file, completeFile: file, removeFile: file, downloadPart: file },
      challenge: {},
      register: JSON.parse(JSON.stringify({ ...newcomer, identity: undefined, ...(await newcomer.prove('register')) })),
      token: { accountId, deviceId, deviceKey, ...(await mallory.prove('token')) },
      certificate: {},
      pull: { cursor: '1' },
      acknowledge: { messageIds: idsOf((await bob.pull()).messages), receiptIds: [randomId()] },
      send: { posts: [post] },
      sendSealed: { posts: [post], accessKey: target.accessKey, groupToken: await group.token(mallory, [target]) },
      sendShared: await group.post(mallory, [target]),
      keyStatus: {},
      uploadKeys: { signedKey: signedKey(3), oneTimeKeys: [preKey(4)], dropBelow: 1, sealedFromAnyone: true },
      claimKeys: { accounts: [{ accountId: target.accountId, deviceIds: [1] }], oneTime: true },
      createLink: { linkId: randomId(), payload: 'AAAA' },
      readLink: { linkId: await mallory.createLink() },
      listDevices: {},
      removeDevice: { deviceId: 9 },
      changeGroup: { groupId, number: 2, revision: 'AAAA', added: [accountId], removed: [], promoted: [accountId] },
      groupHistory: { groupId, after: 0 },
      endorseGroup: { groupId },
      updatePresence: { secret: SECRET, version: 1, shares: true },
      deleteAccount: {},
      ...Object.fromEntries(['suspend', 'resume', 'remove', 'freeName'].map((name) => [name, { account: 'target' }])),
    };
  }

  it('answers every corruption of every request with a well-formed success or a coded 4xx', async () => {
    const valid = await validRequests();
    for (const [name, { method, path, access, response }] of Object.entries(routes)) {
      if (method === 'GET') continue;
      const { token } = name === 'deleteAccount' ? await relay.join('leaver') : mallory;
      const isAnsweredWell = fc.asyncProperty(corruptions(valid[name]), async (body) => {
        const { status, body: answer } = await relay.transport(
          method,
          path,
          body,
          access === 'admin' ? adminToken : token,
        );
        expect(status, `${path}: ${answer}`).to.be.below(500);
        expect((status === 200 ? response : errorResponse).is(JSON.parse(answer)), path).to.be.true;
      });
      await fc.assert(isAnsweredWell, { seed: SEED, numRuns: 120 });
    }
    await expectUnharmed();
  });

  it('answers any path and any token', async () => {
    const paths = fc.oneof(fc.constantFrom('/v1/mailbox/pull', '/v1/__proto__', 'constructor'), fc.string());
    const tokens = fc.oneof(
      fc.string({ unit: 'binary' }),
      fc.nat(mallory.token.length - 1).map((end) => mallory.token.slice(0, end)),
    );
    const isRefused = fc.asyncProperty(paths, tokens, async (path, token) => {
      expect((await relay.transport('POST', path, '{}', token)).status).to.be.oneOf([401, 404]);
    });
    await fc.assert(isRefused, { seed: SEED, numRuns: 300 });
    await expectUnharmed();
  });

  it('ignores any frame or closes its socket for it', async () => {
    const messageIds = idsOf((await bob.pull()).messages);
    const frames = fc.oneof(
      corruptions({ type: 'acknowledge', messageIds }),
      corruptions({ type: 'acknowledge-receipts', receiptIds: ['9'.repeat(43)] }),
      corruptions({ type: 'ephemeral-accepted', messageId: 'x' }),
      corruptions({ type: 'share-presence', secret: SECRET, version: 1 }),
      corruptions({ type: 'watch', add: [{ accountId: bob.accountId, secret: SECRET }], remove: [alice.accountId] }),
    );
    const survives = fc.asyncProperty(frames, async (frame) => {
      const socket = await relay.connect(mallory);
      await socket.say(frame);
      await socket.say('ping');
      expect(socket.pongs === 1 || socket.closeCode === 1008).to.be.true;
    });
    await fc.assert(survives, { seed: SEED, numRuns: 150 });
    await expectUnharmed();
  });

  it('[F22] refuses a shared post with too many accounts or devices from its first bytes, before parsing it', async () => {
    const relay = await virtualRelay(later);
    const refusal = async (header, length) => {
      const envelope = Buffer.concat([Buffer.from(header)], length).toString('base64');
      const post = { key: 'k'.repeat(16), envelope, groupToken: 'AAAA', groupId: 'g'.repeat(43), revision: 1 };
      return relay.call('sendShared', post).catch(({ message }) => message);
    };
    expect(await refusal([0x23, 0xe8, 0x07], 3)).to.include('not a multi-recipient');
    expect(await refusal([0x23, 0xe9, 0x07], 3)).to.include('1 to 1000 accounts');
    expect(await refusal([0x23, 0x80, 0x80, 0x01], 4)).to.include('1 to 1000 accounts');
    expect(await refusal([0x23, 1], 300_000)).to.include('may have 262144 bytes');
  });
});
