import { randomUUID } from 'node:crypto';
import MultiRecipientMessage from '@signalapp/libsignal-client/dist/SealedSenderMultiRecipientMessage.js';
import { expect } from 'chai';
import { DAY_MS, HOUR_MS, SECOND_MS } from '../../../src/core/durations.js';
import { createGroup, multiRecipientEnvelope } from '../support/groups.js';
import { cleanUps } from '../support/server.js';
import { START, virtualRelay } from '../support/virtual-relay.js';
import { base64, fromBase64, postTo, randomId, refOf, refusalOf } from '../support/wire-client.js';

describe('Relay groups', () => {
  const later = cleanUps();
  let relay, alice, bob, carol, dave, group;
  beforeEach(async () => {
    relay = await virtualRelay(later, { limits: { mailboxMessages: 2 } });
    [alice, bob, carol, dave] = await Promise.all(['alice', 'bob', 'carol', 'dave'].map((name) => relay.join(name)));
    group = await createGroup(alice, [bob, carol]);
  });
  const history = (by, after = 0) => by.call('groupHistory', { groupId: group.groupId, after });
  const revisionsOf = ({ revisions }) => revisions.map(({ revision }) => fromBase64(revision).toString());
  const endorse = (by) => by.call('endorseGroup', { groupId: group.groupId });

  it('takes revisions in order, takes a repeat, and gives one of two rivals a conflict', async () => {
    expect(await refusalOf(group.change(alice, 3))).to.equal('409 GROUP_CONFLICT');
    await group.change(alice, 2, { promoted: [bob] });
    const rivals = [alice, bob].map((by) => group.change(by, 3, { revision: base64(by.account) }));
    const outcomes = await Promise.allSettled(rivals);
    expect(outcomes.map((outcome: any) => outcome.reason?.code)).to.have.members([undefined, 'GROUP_CONFLICT']);
    await group.change(alice, 2, { promoted: [bob] });
    expect(revisionsOf(await history(carol, 1))).to.eql(['r2', outcomes[0].status === 'fulfilled' ? 'alice' : 'bob']);
  });

  it('lets an admin change anything, a member only leave, and a stranger do nothing', async () => {
    for (const change of [
      { added: [dave] },
      { removed: [carol] },
      { promoted: [bob] },
      { removed: [bob, carol] },
      {},
    ]) {
      expect(await refusalOf(group.change(bob, 2, change))).to.equal('403 NOT_AN_ADMIN');
    }
    expect(await refusalOf(group.change(dave, 2, { added: [dave] }))).to.equal('403 NOT_A_MEMBER');
    expect(await refusalOf(group.change(alice, 2, { promoted: [dave] }))).to.equal('400 INVALID_REQUEST');
    const leaderless = { groupId: randomId(), number: 1, revision: 'AAAA', added: [], removed: [], promoted: [] };
    expect(await refusalOf(dave.call('changeGroup', leaderless))).to.equal('400 INVALID_REQUEST');
    await group.change(bob, 2, { removed: [bob] });
    await group.change(alice, 3, { added: [alice, dave], promoted: [dave] });
    await group.change(alice, 4, { removed: [dave] });
    await group.change(alice, 5, { added: [dave] });
    expect(await refusalOf(group.change(dave, 6))).to.equal('403 NOT_AN_ADMIN');
    expect((await endorse(dave)).members).to.have.members([alice, carol, dave].map(({ accountId }) => accountId));
  });

  it('stops at 1,000 members', async () => {
    await group.change(alice, 2, { added: Array.from({ length: 997 }, () => randomUUID()) });
    expect(await refusalOf(group.change(alice, 3, { added: [dave] }))).to.equal('409 GROUP_FULL');
    await group.change(alice, 3, { added: [dave], removed: [bob] });
    expect((await endorse(dave)).members).to.have.length(1000);
  });

  it('shows a former member the history up to its removal, and a stranger nothing', async () => {
    await endorse(bob);
    await group.change(alice, 2, { removed: [bob] });
    await group.change(alice, 3);
    expect(revisionsOf(await history(bob))).to.eql(['r1', 'r2']);
    expect(await history(bob, 2)).to.eql({ revisions: [], more: false, head: 2 });
    expect((await endorse(alice)).members).not.to.include(bob.accountId);
    expect(await refusalOf(endorse(bob))).to.equal('403 NOT_A_MEMBER');
    expect(await refusalOf(history(dave))).to.equal('404 UNKNOWN_GROUP');
    expect(await refusalOf(endorse(dave))).to.equal('404 UNKNOWN_GROUP');
  });

  it('cuts the history into pages of 100 revisions and under 4 MiB', async () => {
    const crowd = Array.from({ length: 997 }, () => randomUUID());
    const largest = { added: crowd, removed: crowd, promoted: crowd, revision: 'A'.repeat(1_200_000) };
    for (let number = 2; number <= 105; number++) {
      await group.change(alice, number, number > 101 ? largest : {});
    }
    const pages = [await history(bob), await history(bob, 100), await history(bob, 104)];
    expect(pages.map(({ revisions, more }) => `${revisions.length} ${more}`)).to.eql(['100 true', '4 true', '1 false']);
  });

  describe('shared posts', () => {
    const share = (post) => relay.call('sendShared', post);
    const countOf = async (device) => (await device.pull()).messages.length;
    const expiresAt = START + 30 * DAY_MS;

    it("gives each device libsignal's message for its account, from one stored body", async () => {
      const devices = [alice, bob, await bob.link(), carol];
      const post = await group.post(alice, devices);
      expect(await share(post)).to.eql({ duplicate: false, expiresAt });
      const parsed = new MultiRecipientMessage(fromBase64(post.envelope));
      for (const device of devices) {
        expect(await relay.rowCount('bodies')).to.equal(1);
        const own = parsed.messageForRecipient(parsed.recipientsByServiceIdString()[device.accountId]);
        const { messages } = await device.drain();
        expect(messages).to.eql([{ messageId: messages[0].messageId, envelope: base64(own), enqueuedAt: START }]);
      }
      expect(await relay.rowCount('bodies')).to.equal(0);
    });

    it('[G2] reports a duplicate once a fan-out was accepted, though not every device has a copy', async () => {
      await alice.send(carol, ['fills', 'it']);
      const post = await group.post(alice, [bob, carol]);
      const refused = [{ accountId: carol.accountId, code: 'MAILBOX_FULL' }];
      expect(await share(post)).to.eql({ duplicate: false, expiresAt, refused });
      expect(await share(post)).to.eql({ duplicate: true, expiresAt, refused });
      await carol.drain();
      expect(await share(post)).to.eql({ duplicate: true, expiresAt });
      expect([await countOf(bob), await countOf(carol)]).to.eql([1, 1]);
    });

    it('leaves out stale and unknown accounts, and serves the others', async () => {
      const nobody = { ...relay.newDevice('nobody'), deviceId: 1 };
      await group.change(alice, 2, { added: [nobody] });
      const laptop = await bob.link();
      expect(
        (await share(await group.post(alice, [bob, carol, nobody], { revision: 2 }))).refused,
      ).to.have.deep.members([
        { accountId: bob.accountId, code: 'STALE_DEVICES', devices: [bob, laptop].map(refOf) },
        { accountId: nobody.accountId, code: 'UNKNOWN_ACCOUNT' },
      ]);
      expect([await countOf(bob), await countOf(carol)]).to.eql([0, 1]);
    });

    it('refuses a new post for an old revision, but not the repeat of one that it took', async () => {
      const [taken, late] = [await group.post(alice, [bob]), await group.post(alice, [bob])];
      await share(taken);
      await group.change(alice, 2, { removed: [bob] });
      expect(await refusalOf(share(late))).to.equal('409 GROUP_CONFLICT');
      expect(await share(taken)).to.include({ duplicate: true });
      expect(await countOf(bob)).to.equal(1);
    });

    it('refuses an envelope that is too large or is no multi-recipient message', async () => {
      const [post, envelope] = [await group.post(alice, [bob]), multiRecipientEnvelope([bob], 256 * 1024)];
      expect(await refusalOf(share({ ...post, envelope }))).to.equal('413 MESSAGE_TOO_LARGE');
      expect(await refusalOf(share({ ...post, envelope: 'AAAA' }))).to.equal('400 INVALID_REQUEST');
    });

    it('refuses a token that is for other accounts, from another Relay, or expired, on both sealed routes', async () => {
      const elsewhere = await (await virtualRelay(later)).join('alice');
      const foreign = await (await createGroup(elsewhere, [bob])).token(elsewhere, [bob]);
      const post = await group.post(alice, [bob]);
      const outcomes = (groupToken) =>
        Promise.all(
          [share({ ...post, groupToken }), relay.call('sendSealed', { posts: [postTo(bob, 'x')], groupToken })].map(
            (sending) => sending.then(() => 'taken').catch(({ status, code }) => `${status} ${code}`),
          ),
        );
      const refused = Array(2).fill('403 SEALED_SENDER_REFUSED');
      for (const token of [
        'AAAA',
        foreign,
        await group.token(alice, [carol]),
        await group.token(alice, [bob, carol]),
      ]) {
        expect(await outcomes(token)).to.eql(refused);
      }
      await relay.advance(60 * HOUR_MS - SECOND_MS);
      expect(await outcomes(post.groupToken)).to.eql(['taken', 'taken']);
      await relay.advance(2 * SECOND_MS);
      expect(await outcomes(post.groupToken)).to.eql(refused);
    });
  });
});
