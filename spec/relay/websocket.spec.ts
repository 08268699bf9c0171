import { once } from 'node:events';
import { expect } from 'chai';
import WebSocket from 'ws';
import { cleanUps, connect, serve } from './support/server.js';
import { call, errorOf, join, numbered, postTo, textsOf } from './support/wire-client.js';

describe("The Relay's WebSocket server", () => {
  const later = cleanUps();
  let relay, alice, bob;
  beforeEach(async () => {
    relay = await serve(later);
    [alice, bob] = [await join(relay.transport, 'alice'), await join(relay.transport, 'bob')];
  });

  it('drains a backlog and live mail in order, and brings the receipts back', async () => {
    await alice.send(bob, numbered(250));
    const [receiver, sender] = [
      await connect(relay.url, bob, { acknowledging: true }),
      await connect(relay.url, alice),
    ];
    const post = postTo(bob, 'm250', { relayReceipt: true });
    await alice.post(post);
    expect(receiver.ws.protocol).to.equal('sealstream.v1');
    expect(textsOf(await receiver.messages(251))).to.eql(numbered(251));
    expect((await sender.receipts(1))[0].messageIds).to.eql([post.key]);
    expect((await bob.pull()).messages).to.eql([]);
  });

  it('joins frames, within the size of one, only for a client that asks', async () => {
    const texts = [...numbered(40), ...numbered(40).map((text) => text.padEnd(30_000))];
    for (const text of texts) await alice.send(bob, [text]);
    async function framesByMessage(headers) {
      const protocols = ['sealstream.v1', `sealstream.auth.${bob.token}`];
      const ws = new WebSocket(`${relay.url}/v1/mailbox/connect`, protocols, { headers, maxPayload: 2 ** 20 });
      const messages: string[][] = [];
      ws.on('message', (data) => messages.push(String(data).split('\u001e')));
      while (messages.flat().length < texts.length) await once(ws, 'message');
      ws.terminate();
      return messages;
    }
    const [apart, joined] = [await framesByMessage({}), await framesByMessage({ 'sealstream-joined-frames': '1' })];

    expect(apart).to.have.length(80);
    expect(joined).to.have.length.within(2, 10);
    expect(joined.flat()).to.eql(apart.flat());
  });

  it('refuses a bad token at the handshake, and opens for another version only to say 4426', async () => {
    expect((await errorOf(connect(relay.url, { token: 'wrong' }))).message).to.include('401');
    const future = new WebSocket(`${relay.url}/v1/mailbox/connect`, ['sealstream.v2']);
    expect((await once(future, 'close'))[0]).to.equal(4426);
  });

  it('closes on a binary frame, and on one past 1 MiB', async () => {
    for (const [frame, code] of [
      [Buffer.from('ping'), 1008],
      [' '.repeat(2 ** 20 + 1), 1009],
    ] as const) {
      const socket = await connect(relay.url, bob);
      socket.ws.send(frame);
      expect(await socket.closed).to.equal(code);
    }
  });

  it('holds back mail from a socket that asks for more without reading', async () => {
    const texts = numbered(200).map((text) => text.padEnd(200_000));
    for (let from = 0; from < 200; from += 20) await alice.send(bob, texts.slice(from, from + 20));
    const socket = await connect(relay.url, bob);
    const heldBytes = () => (
      globalThis.gc!(),
      globalThis.gc!(),
      process.memoryUsage().heapUsed + process.memoryUsage().external
    );
    socket.ws.pause();
    const before = heldBytes();
    const askForMore = () => socket.ws.send('{"type":"acknowledge","messageIds":[]}');
    for (let count = 0; count < 30; count++) await call(relay.transport, 'connection').then(askForMore);
    expect(heldBytes() - before).to.be.below(15 * 2 ** 20);
    socket.ws.on('message', askForMore).resume();
    expect(textsOf(await socket.messages(200))).to.eql(texts);
  });
});
