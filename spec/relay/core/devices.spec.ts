import { expect } from 'chai';
import { HOUR_MS, MINUTE_MS } from '../../../src/core/durations.js';
import { cleanUps } from '../support/server.js';
import { virtualRelay } from '../support/virtual-relay.js';
import { base64, refusalOf } from '../support/wire-client.js';

describe('Relay devices', () => {
  const later = cleanUps();
  let relay, alice;
  beforeEach(async () => {
    relay = await virtualRelay(later);
    alice = await relay.join('alice');
  });
  const use = (linkId, identity = alice.identity) => relay.join('alice', { identity, linkId });
  const INVALID = '404 LINK_CODE_INVALID';

  it('keeps a link readable until one device uses it, and lets that device repeat itself', async () => {
    const linkId = await alice.createLink();
    await relay.call('readLink', { linkId });
    expect(await relay.call('readLink', { linkId })).to.eql({ payload: base64('sealed identity') });
    const laptop = await use(linkId);
    await alice.call('createLink', { linkId, payload: base64('a late repeat') });
    expect((await laptop.register()).deviceId).to.equal(2);
    expect(await refusalOf(relay.call('readLink', { linkId }))).to.equal(INVALID);
    expect(await refusalOf(use(linkId))).to.equal(INVALID);
  });

  it('ends a link after 10 minutes, or with the device that made it', async () => {
    const laptop = await alice.link();
    const [aging, orphan] = [await alice.createLink(), await laptop.createLink()];
    await alice.call('removeDevice', { deviceId: 2 });
    expect(await refusalOf(use(orphan))).to.equal(INVALID);
    await relay.advance(10 * MINUTE_MS - 1);
    await relay.call('readLink', { linkId: aging });
    await relay.advance(1);
    expect(await refusalOf(relay.call('readLink', { linkId: aging }))).to.equal(INVALID);
    expect(await refusalOf(use(aging))).to.equal(INVALID);
    await relay.advance(HOUR_MS);
    expect(await relay.rowCount('links')).to.equal(0);
  });

  it("refuses a link with another identity key or account, and doesn't spend it", async () => {
    const bob = await relay.join('bob');
    const linkId = await alice.createLink();
    expect(await refusalOf(use(linkId, bob.identity))).to.equal(INVALID);
    expect(await refusalOf(relay.join('bob', { identity: bob.identity, linkId }))).to.equal(INVALID);
    expect(await refusalOf(relay.join('nobody', { linkId }))).to.equal(INVALID);
    expect(await refusalOf(bob.call('createLink', { linkId, payload: 'AAAA' }))).to.equal(INVALID);
    expect((await use(linkId)).deviceId).to.equal(2);
  });

  it('keeps the five newest links of a device open', async () => {
    const links: string[] = [];
    while (links.length < 6) links.push(await relay.advance(1).then(alice.createLink));
    expect(await refusalOf(use(links[0]))).to.equal(INVALID);
    expect((await use(links[1])).deviceId).to.equal(2);
  });

  it('stops at five devices, when a link is made and when it is used', async () => {
    const early = await alice.createLink();
    for (let count = 1; count < 5; count++) await alice.link();
    expect(await refusalOf(alice.createLink())).to.equal('409 TOO_MANY_DEVICES');
    expect(await refusalOf(use(early))).to.equal('409 TOO_MANY_DEVICES');
    await alice.call('removeDevice', { deviceId: 2 });
    expect((await use(early)).deviceId).to.equal(6);
  });

  it('wraps ids past 127 around those in use, and revives no token with an id', async () => {
    const second = await alice.link();
    await alice.call('removeDevice', { deviceId: 2 });
    await relay.storage.write((tx) => tx.all('UPDATE accounts SET last_device_id = 126'));
    expect([(await alice.link()).deviceId, (await alice.link()).deviceId]).to.eql([127, 2]);
    expect(await refusalOf(second.pull())).to.equal('403 DEVICE_REVOKED');
  });

  it("removes neither the last device nor another account's", async () => {
    await (await relay.join('bob')).link();
    expect(await refusalOf(alice.call('removeDevice', { deviceId: 1 }))).to.equal('400 INVALID_REQUEST');
    expect(await refusalOf(alice.call('removeDevice', { deviceId: 2 }))).to.equal('404 UNKNOWN_DEVICE');
  });

  it('leaves one of two devices that remove each other at once', async () => {
    const laptop = await alice.link();
    await Promise.allSettled([
      alice.call('removeDevice', { deviceId: 2 }),
      laptop.call('removeDevice', { deviceId: 1 }),
    ]);
    expect(await relay.rowCount('devices')).to.equal(1);
  });
});
