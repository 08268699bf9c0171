import { expect } from 'chai';
import { DAY_MS, HOUR_MS } from '../../../src/core/durations.js';
import { cleanUps } from '../support/server.js';
import { START, virtualRelay } from '../support/virtual-relay.js';
import { postTo, randomId, refOf, refusalOf, textsOf } from '../support/wire-client.js';

describe('Relay posts', () => {
  const later = cleanUps();
  let relay, alice, bob;
  async function start(settings = {}) {
    relay = await virtualRelay(later, settings);
    [alice, bob] = [await relay.join('alice'), await relay.join('bob')];
  }
  const codesOf = (results) => results.map(({ refused }) => refused?.code);
  const sealed = (posts, fields = { accessKey: bob.accessKey }) => relay.call('sendSealed', { posts, ...fields });
  const expiresAt = START + 30 * DAY_MS;

  it('[H5] drops a repeat for 48 hours, also once acknowledged, and then forgets the post', async () => {
    await start();
    const post = postTo(bob, 'hi');
    expect(await alice.post(post, post)).to.eql([
      { duplicate: false, expiresAt },
      { duplicate: true, expiresAt },
    ]);
    expect(textsOf((await bob.drain()).messages)).to.eql(['hi']);
    await relay.advance(48 * HOUR_MS);
    expect(await (await alice.signIn()).post(post)).to.eql([{ duplicate: true, expiresAt }]);
    expect((await (await bob.signIn()).pull()).messages).to.eql([]);
    await relay.advance(7 * HOUR_MS);
    expect(await relay.rowCount('accepted_posts')).to.equal(0);
  });

  it('[H5] stores one copy of a post that comes several times at once', async () => {
    await start();
    const post = postTo(bob, 'hi');
    const results = await Promise.all([1, 2, 3].map(() => alice.post(post)));
    expect(results.map(([{ duplicate }]) => duplicate)).to.have.members([false, true, true]);
    expect((await bob.pull()).messages).to.have.length(1);
  });

  it('[H5] knows a repeat before any other check', async () => {
    await start({ limits: { mailboxMessages: 1 } });
    const post = postTo(bob, 'hi');
    await alice.post(post);
    await bob.link();
    const [stale, repeat] = await alice.post(postTo(bob, 'stale'), post);
    expect([stale.refused.code, repeat]).to.eql(['STALE_DEVICES', { duplicate: true, expiresAt }]);
  });

  it("lets no sender's key suppress the post of another, or to another", async () => {
    await start();
    const carol = await relay.join('carol');
    const key = randomId();
    await carol.post(postTo(bob, 'carol', { key }));
    await sealed([postTo(bob, 'sealed', { key })]);
    await alice.post(postTo(carol, 'elsewhere', { key }), postTo(bob, 'alice', { key }));
    expect(textsOf((await bob.pull()).messages)).to.eql(['carol', 'sealed', 'alice']);
  });

  it('refuses a stale device set, and the later posts of the request to that account only', async () => {
    await start();
    const laptop = await bob.link();
    const all = [bob, laptop];
    const refused = { code: 'STALE_DEVICES', devices: all.map(refOf) };
    for (const named of [[bob], [bob, bob], [bob, { ...laptop, registrationId: bob.registrationId }]]) {
      expect(await alice.post(postTo(named, 'x'))).to.eql([{ refused }]);
    }
    const own = { key: randomId(), accountId: alice.accountId, envelopes: [] };
    const results = await alice.post(postTo(all, 'before'), postTo(bob, 'stale'), postTo(all, 'after'), own);
    expect(codesOf(results)).to.eql([undefined, 'STALE_DEVICES', 'STALE_DEVICES', undefined]);
    await alice.post(postTo(laptop, 'partial', { partial: true }));
    expect(textsOf((await bob.pull()).messages)).to.eql(['before']);
    expect(textsOf((await laptop.pull()).messages)).to.eql(['before', 'partial']);
  });

  it("leaves the sending device out of its own account's set", async () => {
    await start();
    const laptop = await alice.link();
    const results = await alice.post(postTo(laptop, 'sync'), postTo([alice, laptop], 'echo'));
    expect(codesOf(results)).to.eql([undefined, 'STALE_DEVICES']);
    expect(results[1].refused.devices).to.eql([alice, laptop].map(refOf));
  });

  it('refuses an unknown account and an envelope past 256 KiB, each alone', async () => {
    await start();
    const nobody = { ...relay.newDevice('nobody'), deviceId: 1 };
    const largest = 'x'.repeat(256 * 1024);
    const results = await alice.post(postTo(nobody, 'x'), postTo(bob, `${largest}x`), postTo(bob, largest));
    expect(codesOf(results)).to.eql(['UNKNOWN_ACCOUNT', 'MESSAGE_TOO_LARGE', undefined]);
    expect(textsOf((await bob.pull()).messages)).to.eql([largest]);
  });

  it('[F17] refuses a post for which no device has room, sealed or not, and evicts nothing', async () => {
    await start({ limits: { mailboxMessages: 3, mailboxBytes: 100 } });
    const all = [bob, await bob.link()];
    const results = await alice.send(all, ['a', 'b'.repeat(100), 'c', 'd', 'e']);
    expect(codesOf(results)).to.eql([undefined, 'MAILBOX_FULL', undefined, undefined, 'MAILBOX_FULL']);
    expect(textsOf((await bob.drain()).messages)).to.eql(['a', 'c', 'd']);
    expect(codesOf((await sealed([postTo(all, 'f'.repeat(101))])).results)).to.eql(['MAILBOX_FULL']);
    expect(textsOf((await all[1].drain()).messages)).to.eql(['a', 'c', 'd']);
    expect((await bob.call('keyStatus')).expiredMessageCount).to.equal(0);
  });

  it('[U6] accepts a post if one device has room, names the others, and counts what they missed once', async () => {
    await start({ limits: { mailboxMessages: 1 } });
    const laptop = await bob.link();
    await alice.send([bob, laptop], ['a']);
    await bob.drain();
    const post = postTo([bob, laptop], 'b');
    expect((await sealed([post])).results).to.eql([{ duplicate: false, expiresAt, leftOut: [2] }]);
    expect((await sealed([post])).results).to.eql([{ duplicate: true, expiresAt, leftOut: [2] }]);
    expect(codesOf(await alice.send(laptop, ['c'], { partial: true }))).to.eql(['MAILBOX_FULL']);

    for (const [device, texts, missed] of [
      [bob, ['b'], 0],
      [laptop, ['a'], 1],
    ]) {
      expect(textsOf((await device.drain()).messages)).to.eql(texts);
      expect((await device.call('keyStatus')).expiredMessageCount).to.equal(missed);
    }
  });

  it('passes an ephemeral post to connected devices only, and stores nothing of it', async () => {
    await start({ limits: { mailboxBytes: 1 } });
    const laptop = await bob.link();
    const socket = await relay.connect(bob);
    const posts = [[bob, laptop], bob].map((to) => postTo(to, 'typing', { ephemeral: true }));
    const [passed, stale] = await alice.post(...posts);
    await relay.settle();
    expect([passed, stale.refused.code]).to.eql([{}, 'STALE_DEVICES']);
    expect(textsOf(socket.ephemerals)).to.eql(['typing']);
    expect(socket.ephemerals[0].sender).to.eql({ accountId: alice.accountId, deviceId: 1 });
    expect((await relay.connect(laptop)).ephemerals).to.eql([]);
    expect([await relay.rowCount('messages'), await relay.rowCount('accepted_posts')]).to.eql([0, 0]);
  });

  it("admits sealed posts by the account's access key, or from anyone if it says so", async () => {
    await start();
    const nobody = { ...relay.newDevice('nobody'), deviceId: 1 };
    const REFUSED = '403 SEALED_SENDER_REFUSED';
    for (const shown of [{}, { accessKey: alice.accessKey }, { groupToken: 'AAAA' }]) {
      expect(await refusalOf(sealed([postTo(bob, 'no')], shown as any))).to.equal(REFUSED);
    }
    expect(await refusalOf(sealed([postTo(nobody, 'no')]))).to.equal(REFUSED);
    expect(await refusalOf(sealed([postTo(bob, 'no'), postTo(alice, 'no')]))).to.equal('400 INVALID_REQUEST');
    await sealed([postTo(bob, 'by key')]);
    await bob.call('uploadKeys', { oneTimeKeys: [], sealedFromAnyone: true });
    await bob.call('uploadKeys', { oneTimeKeys: [] });
    await sealed([postTo(bob, 'by anyone')], {} as any);
    const { messages } = await bob.pull();
    expect(textsOf(messages)).to.eql(['by key', 'by anyone']);
    expect(messages[0]).to.have.all.keys('messageId', 'envelope', 'enqueuedAt');
  });
});
