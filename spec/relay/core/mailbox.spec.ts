import { expect } from 'chai';
import { MINUTE_MS, SECOND_MS } from '../../../src/core/durations.js';
import { cleanUps } from '../support/server.js';
import { START, virtualRelay } from '../support/virtual-relay.js';
import { idsOf, numbered, postTo, refusalOf, textsOf } from '../support/wire-client.js';

describe('Relay mailboxes', () => {
  const later = cleanUps();
  let relay, alice, bob;
  async function start(settings = {}) {
    relay = await virtualRelay(later, settings);
    [alice, bob] = [await relay.join('alice'), await relay.join('bob')];
  }
  const run = (statement, ...params) => relay.storage.write((tx) => tx.all(statement, ...params));

  /** Leaves `count` Relay receipts for alice. */
  async function earnReceipts(count) {
    const socket = await relay.connect(bob);
    for (let from = 0; from < count; from += 100) {
      await alice.send(bob, numbered(Math.min(100, count - from)), { relayReceipt: true });
      await relay.settle();
      const frames = idsOf(socket.messages.splice(0)).map((id) => ({ type: 'acknowledge', messageIds: [id] }));
      frames.forEach((frame) => socket.listener.received(JSON.stringify(frame)));
      await relay.settle();
    }
    socket.listener.closed();
  }

  it('pages by 100, oldest first, with a cursor that acknowledges nothing', async () => {
    await start();
    await alice.send(bob, numbered(200));
    const first = await bob.pull();
    const second = await bob.pull(first.nextCursor);
    expect(textsOf([...first.messages, ...second.messages])).to.eql(numbered(200));
    expect(first.messages[0]).to.deep.include({
      sender: { accountId: alice.accountId, deviceId: 1 },
      enqueuedAt: START,
    });
    expect([first.retainedWork, second.retainedWork]).to.eql([true, false]);
    expect(await bob.pull(second.nextCursor)).to.eql({ messages: [], receipts: [], retainedWork: false });
    expect(await bob.pull()).to.eql(first);
    expect(await refusalOf(bob.pull('elsewhere'))).to.equal('400 INVALID_REQUEST');
  });

  it('cuts a page at 4 MiB, and deletes large envelopes with their messages', async () => {
    await start();
    const texts = numbered(20).map((text) => text.padEnd(256 * 1024));
    await alice.send(bob, texts);
    const page = await bob.pull();
    expect(JSON.stringify(page).length).to.be.within(3 * 1024 ** 2, 4 * 1024 ** 2);
    expect(textsOf((await bob.drain()).messages)).to.eql(texts);
    expect(await relay.rowCount('bodies')).to.equal(0);
  });

  it('lets a device read and acknowledge only its own mailbox', async () => {
    await start();
    await alice.send(bob, ['hi']);
    const page = await bob.pull();
    expect((await alice.pull()).messages).to.eql([]);
    expect(await alice.acknowledge(page)).to.eql({ acknowledged: 0, receiptsAcknowledged: 0 });
    const messageIds = [...idsOf(page.messages), ...idsOf(page.messages), 'unknown', '9'.repeat(128)];
    expect(await bob.call('acknowledge', { messageIds })).to.include({ acknowledged: 1 });
    expect(await bob.acknowledge(page)).to.include({ acknowledged: 0 });
  });

  it('keeps mail in order when the clock goes back', async () => {
    await start();
    await alice.send(bob, ['first']);
    relay.clock.skewMs = -MINUTE_MS;
    await alice.send(bob, ['second']);
    expect(textsOf((await bob.pull()).messages)).to.eql(['first', 'second']);
  });

  it('[P5] lists a message that fails its checksum, in a page and on a socket, keeps it, and serves those behind it', async () => {
    await start();
    await alice.send(bob, ['head', 'sender', 'body'.repeat(20_000), 'good']);
    const ids = idsOf((await bob.pull()).messages);
    await run("UPDATE messages SET head = 'AAAA' WHERE position = ?", Number(ids[0]));
    await run('UPDATE messages SET sender = NULL WHERE position = ?', Number(ids[1]));
    await run("UPDATE bodies SET content = 'AAAA'");
    const page = await bob.pull();
    expect(textsOf(page.messages)).to.eql(['good']);
    const socket = await relay.connect(bob);
    expect([textsOf(socket.messages), idsOf(socket.failedEntries)]).to.eql([['good'], ids.slice(0, 3)]);
    await bob.acknowledge(page);
    const rest = await bob.pull();
    expect(idsOf(rest.failedEntries)).to.eql(ids.slice(0, 3));
    expect(await bob.pull(rest.nextCursor)).not.to.have.property('failedEntries');
  });

  it('[R4] leaves one receipt for each sending device, for the identified posts that ask', async () => {
    await start();
    const laptop = await alice.link();
    const asking = numbered(4).map((text) => postTo(bob, text, { relayReceipt: true }));
    await alice.post(asking[0], postTo(bob, 'a receipt'), asking[1]);
    await laptop.post(asking[2]);
    await relay.call('sendSealed', { posts: [asking[3]], accessKey: bob.accessKey });
    expect((await alice.pull()).receipts).to.eql([]);

    await relay.advance(SECOND_MS);
    const page = await bob.pull();
    await Promise.all([bob.acknowledge(page), bob.acknowledge(page)]);

    const { receipts } = await alice.pull();
    const recipient = { accountId: bob.accountId, deviceId: 1 };
    const messageIds = [asking[0].key, asking[1].key];
    expect(receipts).to.eql([{ receiptId: receipts[0].receiptId, recipient, messageIds, deliveredAt: START + 1000 }]);
    expect((await laptop.drain()).receipts.map((receipt) => receipt.messageIds)).to.eql([[asking[2].key]]);
    expect((await alice.drain()).receipts).to.eql(receipts);
    expect(await relay.rowCount('receipts')).to.equal(0);
  });

  it('[R4] removes no message whose receipt cannot be stored', async () => {
    await start();
    await alice.send(bob, ['hi'], { relayReceipt: true });
    const page = await bob.pull();
    await run('ALTER TABLE receipts RENAME TO broken');
    expect(await refusalOf(bob.acknowledge(page))).to.equal('503 RELAY_UNAVAILABLE');
    await run('ALTER TABLE broken RENAME TO receipts');
    expect(await bob.pull()).to.eql(page);
  });

  it('[F17] [R4] takes and serves 200 messages beside 5,000 receipts, under a quota of 1,000', async () => {
    await start({ limits: { mailboxMessages: 1000 } });
    await earnReceipts(5000);
    await bob.send(alice, numbered(200));
    expect(await alice.pull()).to.deep.include({ receipts: [], retainedWork: true });
    const { messages, receipts } = await alice.drain();
    expect(textsOf(messages)).to.eql(numbered(200));
    expect(new Set(receipts.map(({ receiptId }) => receiptId)).size).to.equal(5000);
  });

  it('makes room by dropping the oldest receipt once a mailbox holds 20,000', async () => {
    await start();
    await earnReceipts(2);
    const [, second] = (await alice.pull()).receipts;
    await run('UPDATE devices SET receipt_count = 20000 WHERE account_id = ?', alice.accountId);
    await earnReceipts(1);
    const { receipts } = await alice.pull();
    expect([receipts.length, receipts[0]]).to.eql([2, second]);
  });

  it('expires messages and receipts, counts the messages, and frees the quota', async () => {
    await start({ retentionMs: 20 * MINUTE_MS, limits: { mailboxMessages: 1202 } });
    await earnReceipts(1);
    await alice.send(bob, [...numbered(1200), 'large'.repeat(20_000)]);
    await relay.advance(10 * MINUTE_MS);
    await alice.send(bob, ['later']);
    await relay.advance(10 * MINUTE_MS - 1);
    expect(await relay.rowCount('messages')).to.equal(1202);
    await relay.advance(1);
    expect(textsOf((await bob.pull()).messages)).to.eql(['later']);
    expect([await relay.rowCount('receipts'), await relay.rowCount('bodies')]).to.eql([0, 0]);
    expect(await alice.send(bob, ['fits'])).to.eql([{ duplicate: false, expiresAt: START + 40 * MINUTE_MS }]);
    await relay.advance(10 * MINUTE_MS);
    expect((await bob.call('keyStatus')).expiredMessageCount).to.equal(1202);
  });
});
