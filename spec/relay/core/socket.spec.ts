import { expect } from 'chai';
import { SECOND_MS } from '../../../src/core/durations.js';
import { cleanUps } from '../support/server.js';
import { virtualRelay } from '../support/virtual-relay.js';
import { idsOf, numbered, refusalOf, textsOf } from '../support/wire-client.js';

describe('Relay sockets', () => {
  const later = cleanUps();
  let relay, alice, bob;
  beforeEach(async () => {
    relay = await virtualRelay(later);
    [alice, bob] = [await relay.join('alice'), await relay.join('bob')];
  });
  const send = (texts, options = {}) => alice.send(bob, texts, options).then(relay.settle);

  it('replays the mailbox 100 at a time, and then streams what comes', async () => {
    await send(numbered(250));
    const socket = await relay.connect(bob);
    expect(socket.messages).to.have.length(100);
    await socket.acknowledge(socket.messages.slice(0, 30));
    expect(socket.messages).to.have.length(130);
    await socket.acknowledge(socket.messages.slice(30));
    await socket.acknowledge(socket.messages.slice(130));
    await send(['m250']);
    expect(textsOf(socket.messages)).to.eql(numbered(251));
    await relay.advance(25);
    expect(await relay.rowCount('messages')).to.equal(21);
  });

  describe('while a backlog streams', () => {
    async function acknowledgeWindows(count) {
      await send(numbered(1000));
      const socket = await relay.connect(bob);
      for (let window = 0; window < count; window++) await socket.acknowledge(socket.messages.slice(-100));
      return socket;
    }

    it('commits an acknowledgment after 25 ms, with those that came meanwhile', async () => {
      await acknowledgeWindows(2);
      await relay.advance(24);
      expect(await relay.rowCount('messages')).to.equal(1000);
      await relay.advance(1);
      expect(await relay.rowCount('messages')).to.equal(800);
    });

    it('commits six at once', async () => {
      await acknowledgeWindows(7);
      expect(await relay.rowCount('messages')).to.equal(400);
    });

    it('commits what waits when the socket ends', async () => {
      await acknowledgeWindows(2);
      await relay.connect(bob);
      expect(await relay.rowCount('messages')).to.equal(800);
    });
  });

  it('is not stalled by failed messages, and offers them again on the next socket', async () => {
    await send(numbered(300));
    const socket = await relay.connect(bob);
    await socket.acknowledge([]);
    await socket.acknowledge(socket.messages.slice(199));
    expect(textsOf(socket.messages)).to.eql(numbered(300));
    expect(textsOf((await relay.connect(bob)).messages)).to.eql(numbered(100));
  });

  describe('credit', () => {
    const credit = (socket, index) => socket.say({ type: 'credit', messageId: socket.messages[index].messageId });

    it('is offered with the last message of a window that leaves more', async () => {
      await send(numbered(150));
      const socket = await relay.connect(bob);
      await socket.acknowledge(socket.messages);
      expect(textsOf(socket.withMore)).to.eql(['m99']);
    });

    it('frees the window once, and removes nothing', async () => {
      await send(numbered(400));
      const socket = await relay.connect(bob);
      await credit(socket, 99);
      expect([socket.messages.length, await relay.rowCount('messages')]).to.eql([200, 400]);
      await socket.acknowledge(socket.messages.slice(0, 100));
      await relay.advance(25);
      expect([socket.messages.length, await relay.rowCount('messages')]).to.eql([200, 300]);
      await credit(socket, 199);
      await socket.acknowledge([]);
      expect(socket.messages).to.have.length(300);
      await socket.acknowledge([]);
      expect(textsOf(socket.messages)).to.eql(numbered(400));
    });

    it('[B1] never lets messages and receipts overfill the queue that they share', async () => {
      await send(numbered(400));
      const socket = await relay.connect(bob);
      await credit(socket, 99);
      await bob.send(alice, ['hi'], { relayReceipt: true });
      await alice.acknowledge(await alice.pull());
      await relay.settle();
      expect([socket.messages.length, socket.receipts.length]).to.eql([200, 0]);
      await socket.acknowledge(socket.messages.slice(0, 100));
      await credit(socket, 199);
      expect([socket.messages.length, socket.receipts.length]).to.eql([200, 1]);
    });
  });

  it('paces receipts by 32, and frees either window on a removal over HTTP', async () => {
    await send(numbered(70), { relayReceipt: true });
    for (const message of (await bob.pull()).messages) await bob.acknowledge({ messages: [message] });
    await bob.send(alice, numbered(150));
    const socket = await relay.connect(alice);
    expect([socket.messages.length, socket.receipts.length]).to.eql([100, 32]);
    await socket.say({ type: 'acknowledge-receipts', receiptIds: socket.receipts.map(({ receiptId }) => receiptId) });
    expect([socket.messages.length, socket.receipts.length]).to.eql([100, 64]);
    await relay.advance(25);
    expect(await alice.acknowledge(socket)).to.eql({ acknowledged: 100, receiptsAcknowledged: 32 });
    await relay.settle();
    expect([socket.messages.length, socket.receipts.length]).to.eql([150, 70]);
  });

  it('commits an acknowledgment that the close of its socket follows at once', async () => {
    await send(['hi']);
    const socket = await relay.connect(bob);
    socket.listener.received(JSON.stringify({ type: 'acknowledge', messageIds: idsOf(socket.messages) }));
    await relay.core.close();
    expect([socket.closeCode, await relay.rowCount('messages')]).to.eql([1001, 0]);
    await relay.settle();
    expect(relay.scheduler.actions).to.eql([]);
    expect(await refusalOf(bob.pull())).to.equal('503 RELAY_UNAVAILABLE');
  });

  it('replaces the older socket of a device, on this node or another', async () => {
    const [first, second] = [await relay.connect(bob), await relay.connect(bob)];
    first.listener.closed();
    await send(['hi']);
    expect([first.closeCode, second.closeCode, textsOf(second.messages)]).to.eql([4409, undefined, ['hi']]);
    const third = await (await relay.startNode()).connect(bob);
    expect([second.closeCode, third.closeCode]).to.eql([4409, undefined]);
  });

  it('closes the socket of a removed device on any node', async () => {
    const socket = await (await relay.startNode()).connect(await bob.link());
    await bob.call('removeDevice', { deviceId: 2 }).then(relay.settle);
    expect(socket.closeCode).to.equal(4403);
  });

  it('tells a client of another version to upgrade', async () => {
    expect((await relay.connect(bob, ['sealstream.v2', `sealstream.auth.${bob.token}`])).closeCode).to.equal(4426);
  });

  it('ignores a frame of an unknown type, and closes on an ill-formed one', async () => {
    for (const bad of [
      '{',
      '{"type":7}',
      '{"type":"acknowledge"}',
      { type: 'acknowledge', messageIds: numbered(101) },
    ]) {
      const socket = await relay.connect(bob);
      await socket.say({ type: 'from-the-future' });
      await socket.say({ type: 'ephemeral-accepted', messageId: 'any' });
      expect(socket.closeCode).to.equal(undefined);
      await socket.say(bad);
      expect(socket.closeCode).to.equal(1008);
    }
  });

  it('answers pings, and drops a socket after 75 s of silence', async () => {
    const socket = await relay.connect(bob);
    await relay.advance(60 * SECOND_MS);
    await socket.say('ping');
    await relay.advance(75 * SECOND_MS - 1);
    expect([socket.pongs, socket.closeCode]).to.eql([1, undefined]);
    await relay.advance(1);
    expect(socket.closeCode).to.equal(1001);
  });

  it('sends nothing to a peer that is not reading, and carries on when it reads again', async () => {
    const socket = await relay.connect(bob);
    socket.buffered = 2 * 1024 ** 2;
    await send(['hi']);
    await send(['typing'], { ephemeral: true });
    await socket.say('ping');
    await relay.advance(SECOND_MS);
    expect([socket.messages, socket.ephemerals, socket.pongs]).to.eql([[], [], 0]);
    socket.buffered = 0;
    await relay.advance(50);
    expect(textsOf(socket.messages)).to.eql(['hi']);
  });

  it('drops a peer that talks for 75 s without reading', async () => {
    const socket = await relay.connect(bob);
    socket.buffered = 2 * 1024 ** 2;
    for (const frame of ['ping', { type: 'acknowledge', messageIds: [] }, 'ping']) {
      await socket.say(frame);
      await relay.advance(25 * SECOND_MS);
    }
    expect(socket.closeCode).to.equal(1001);
  });

  it('closes a socket that acknowledges faster than the database can follow', async () => {
    const socket = await relay.connect(bob);
    for (let count = 0; count < 2100; count++) socket.listener.received('{"type":"acknowledge","messageIds":["1"]}');
    expect(socket.closeCode).to.equal(1008);
  });
});
