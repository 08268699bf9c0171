import { expect } from 'chai';
import { DAY_MS } from '../../../src/core/durations.js';
import { routes } from '../../../src/wire/routes.js';
import { createGroup } from '../support/groups.js';
import { cleanUps } from '../support/server.js';
import { virtualRelay } from '../support/virtual-relay.js';
import { base64, errorOf, postTo, preKey, refusalOf, textsOf } from '../support/wire-client.js';

const adminToken = 't'.repeat(32);
const ACTIONS = ['suspend', 'resume', 'remove', 'freeName'];

describe('[U4] Accounts on the Relay', () => {
  const later = cleanUps();
  let relay, alice, bob;
  beforeEach(async () => {
    relay = await virtualRelay(later, { adminToken });
    [alice, bob] = [
      await relay.join('alice'),
      await relay.join('bob', { oneTimeKeys: [preKey(2)], deviceName: base64('box') }),
    ];
  });
  const operator = (action, account = 'Bob') => relay.call(action, { account }, adminToken);

  it('has no admin routes without a token, and takes no other token', async () => {
    const plain = await virtualRelay(later);
    for (const action of ACTIONS) {
      for (const token of [undefined, '', adminToken])
        expect(await refusalOf(plain.call(action, { account: 'bob' }, token))).to.equal('404 NOT_FOUND');
      for (const token of [undefined, alice.token, `${adminToken}t`])
        expect(await refusalOf(relay.call(action, { account: 'bob' }, token))).to.equal('401 UNAUTHORIZED');
      expect(await refusalOf(operator(action, 'nobody'))).to.equal('404 UNKNOWN_ACCOUNT');
    }
    expect(await refusalOf(relay.call('pull', {}, adminToken))).to.equal('401 UNAUTHORIZED');
  });

  it('lets a suspended account do nothing, on any node, and keeps its mail and its open link', async () => {
    const socket = await (await relay.startNode()).connect(bob);
    const linkId = await bob.createLink();
    await operator('suspend');
    await relay.settle();
    await alice.send(bob, ['while away']);

    expect([socket.closeCode, socket.messages]).to.eql([4423, []]);
    expect((await relay.connect(bob)).refusal.status).to.equal(423);
    const laptop = relay.newDevice('bob', { identity: bob.identity, linkId });
    const asDevice = Object.keys(routes)
      .filter((name) => routes[name].access === 'device')
      .map((name) => () => bob.call(name));
    for (const attempt of [
      ...asDevice,
      bob.signIn,
      bob.register,
      laptop.register,
      () => relay.call('readLink', { linkId }),
    ])
      expect(await errorOf(attempt())).to.include({ status: 423, code: 'ACCOUNT_SUSPENDED', retryable: true });

    await operator('resume');
    expect(textsOf((await bob.pull()).messages)).to.eql(['while away']);
    expect(await laptop.register()).to.include({ deviceId: 2 });
  });

  for (const [how, remove] of Object.entries({
    'deletes itself': () => bob.call('deleteAccount'),
    'is removed': () => operator('remove'),
  })) {
    it(`leaves only a tombstone of an account that ${how}, and the mail that others are owed`, async () => {
      await bob.send(alice, ['farewell']);
      await alice.send(bob, ['unread']);
      const laptop = await bob.link();
      const socket = await relay.connect(laptop);
      await socket.say({ type: 'share-presence', secret: base64('a'.repeat(16)), version: 0 });
      await remove();
      await relay.settle();

      expect(socket.closeCode).to.equal(4403);
      for (const attempt of [() => bob.pull(), laptop.signIn, bob.register])
        expect(await refusalOf(attempt())).to.equal('403 DEVICE_REVOKED');
      expect(await alice.post(postTo(bob, 'hi'))).to.eql([{ refused: { code: 'UNKNOWN_ACCOUNT' } }]);
      expect(await alice.call('claimKeys', { accounts: [{ accountId: bob.accountId }], oneTime: true })).to.eql({
        accounts: [],
      });
      expect(textsOf((await alice.drain()).messages)).to.eql(['farewell']);
      const counts = await Promise.all(
        ['devices', 'device_details', 'signed_keys', 'presence', 'one_time_keys', 'messages'].map(relay.rowCount),
      );
      expect(counts).to.eql([1, 1, 1, 1, 0, 0]);
      expect(
        await relay.storage.all(
          'SELECT identity_key AS a, access_key_hash AS b, presence_hash AS c FROM accounts WHERE id = ?',
          bob.accountId,
        ),
      ).to.eql([{ a: '', b: '', c: null }]);
    });
  }

  it('keeps a name taken until it is freed, and gives its next holder new device ids and no role in a group', async () => {
    const group = await createGroup(bob, [alice]);
    expect(await refusalOf(operator('freeName'))).to.equal('409 ACCOUNT_EXISTS');
    await operator('suspend');
    for (let count = 0; count < 2; count++) await operator('remove');
    expect(await refusalOf(operator('resume'))).to.equal('404 UNKNOWN_ACCOUNT');
    expect(await refusalOf(relay.join('bob'))).to.equal('409 ACCOUNT_EXISTS');

    for (let count = 0; count < 2; count++) await operator('freeName');
    const next = await relay.join('bob');
    expect(next).to.include({ deviceId: 2 }).and.not.to.have.property('groupMembers');
    expect(await refusalOf(group.change(next, 2, { removed: [alice] }))).to.equal('403 NOT_AN_ADMIN');
    expect(await refusalOf(bob.signIn())).to.equal('403 DEVICE_REVOKED');
  });

  it("keeps each device's name as it is given, and the day on which it last signed in", async () => {
    const laptop = await bob.link();
    relay.clock.skewMs = 3 * DAY_MS;
    await laptop.signIn();
    await laptop.call('uploadKeys', { oneTimeKeys: [], deviceName: base64('other') });
    const { devices } = await laptop.call('listDevices');
    expect(devices.map(({ name, lastSeenAt }) => [name, lastSeenAt])).to.eql([
      [base64('box'), Date.UTC(2030, 0, 1)],
      [base64('other'), Date.UTC(2030, 0, 4)],
    ]);
  });
});
