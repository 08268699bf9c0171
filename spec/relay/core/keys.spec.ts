import { expect } from 'chai';
import { cleanUps } from '../support/server.js';
import { START, virtualRelay } from '../support/virtual-relay.js';
import { preKey, refOf, signedKey } from '../support/wire-client.js';

describe('Relay prekeys', () => {
  const later = cleanUps();
  let relay, alice, bob;
  beforeEach(async () => {
    relay = await virtualRelay(later);
    [alice, bob] = [await relay.join('alice'), await relay.join('bob', { oneTimeKeys: [4, 2, 3].map(preKey) })];
  });
  const claim = async (oneTime = true) =>
    (await alice.call('claimKeys', { accounts: [{ accountId: bob.accountId }], oneTime })).accounts[0].devices[0];

  it('hands out each one-time key once, lowest first, and then the signed key alone', async () => {
    expect(await claim(false)).to.eql({ ...refOf(bob), signedKey: bob.signedKey });
    expect((await claim()).oneTimeKey).to.eql(bob.oneTimeKeys[1]);
    const together = await Promise.all([claim(), claim(), claim()]);
    expect(together.map(({ oneTimeKey }) => oneTimeKey?.keyId)).to.have.members([3, 4, undefined]);
    expect(await bob.call('keyStatus')).to.eql({
      oneTimeKeyCount: 0,
      lastKeyId: 4,
      time: START,
      expiredMessageCount: 0,
    });
  });

  it('lists every device, with keys for those asked for but never the caller, and no unknown account', async () => {
    const laptop = await alice.link();
    const accounts = [
      { accountId: alice.accountId },
      { accountId: relay.newDevice('nobody').accountId },
      { accountId: bob.accountId, deviceIds: [] },
    ];
    expect((await alice.call('claimKeys', { accounts, oneTime: true })).accounts.map(({ devices }) => devices)).to.eql([
      [refOf(alice), { ...refOf(laptop), signedKey: laptop.signedKey }],
      [refOf(bob)],
    ]);
  });

  it('brings back no claimed key and no older signed key when an upload is repeated', async () => {
    const upload = { signedKey: signedKey(5), oneTimeKeys: [preKey(6)], dropBelow: 5 };
    const newer = signedKey(7);
    await bob.call('uploadKeys', upload);
    expect((await claim()).oneTimeKey.keyId).to.equal(6);
    await bob.call('uploadKeys', { signedKey: { ...newer, unknown: 'dropped' }, oneTimeKeys: [] });
    await bob.call('uploadKeys', upload);
    expect(await claim()).to.eql({ ...refOf(bob), signedKey: newer });
  });

  it('holds the newest 200 one-time keys', async () => {
    for (const from of [100, 200, 300]) {
      await bob.call('uploadKeys', { oneTimeKeys: Array.from({ length: 100 }, (_, index) => preKey(from + index)) });
    }
    expect(await bob.call('keyStatus')).to.include({ oneTimeKeyCount: 200, lastKeyId: 399 });
    expect((await claim()).oneTimeKey.keyId).to.equal(200);
  });
});
