import { expect } from 'chai';
import { firstValueFrom, map, take, toArray } from 'rxjs';
import { memoryStore } from 'sealstream';
import { openClient } from '../../src/client/open-client.js';
import { libsignal } from '../../src/engine/libsignal/libsignal.js';
import { nodeNetwork } from '../../src/platform/node/network.js';
import { nodePlatform } from '../../src/platform/node/platform.js';
import { cleanUps, quiet, serve } from '../relay/support/server.js';

const texts = (count: number, word = 'plain') => Array.from({ length: count }, (_, index) => `${word} ${index}`);
const sendAll = (from, to, bodies) => Promise.all(bodies.map((body) => from.send(to.account, body)));

function receive(client, count: number, handler?) {
  client.startRelaySubscription();
  const bodies$ = client.consume(handler).pipe(map(({ body }) => body));
  return firstValueFrom<string[]>(bodies$.pipe(take(count), toArray()));
}

/** libsignal, with the size of each batch of one kind noted. It works on copies, as a thread does. */
function noting(name: 'encrypt' | 'decrypt', meanwhile: () => unknown = () => undefined) {
  const sizes: number[] = [];
  async function noted(...args) {
    sizes.push(args[name === 'encrypt' ? 2 : 1].length);
    meanwhile();
    return structuredClone(await (libsignal[name] as any)(...structuredClone(args)));
  }
  return { ...libsignal, [name]: noted, sizes };
}

/** A network that shows each message of the socket, and its count, to `rewrite`, and delivers what that gives. */
function rewriting(rewrite) {
  const real = nodeNetwork();
  let count = 0;
  const framesFor = (frame) =>
    frame.message ? rewrite(frame.message, ++count).map((message) => ({ ...frame, message })) : [frame];
  const rewritten = (texts) =>
    texts.flatMap((text) => framesFor(JSON.parse(text)).map((frame) => JSON.stringify(frame)));
  const each = map((event: any) => (event.frames ? { ...event, frames: rewritten(event.frames) } : event));
  return { ...real, connect: (url, protocols) => real.connect(url, protocols).pipe(each) };
}

function changedAt(message, offset: number) {
  const bytes = Buffer.from(message.envelope, 'base64');
  bytes[offset] ^= 1;
  return { ...message, envelope: bytes.toString('base64') };
}

describe('a backlog', () => {
  const later = cleanUps();
  const faults: string[] = [];
  afterEach(() => expect(faults.splice(0)).to.eql([]));

  async function pair({
    alice = libsignal,
    bob = libsignal,
    network = nodeNetwork(),
    acquainted = true,
    ...options
  }: any) {
    const { url: relayUrl } = await serve(later);
    async function open(account, parts) {
      const all = { relayUrl, account, store: memoryStore(), logger: quiet, autoStart: false, ...options };
      const client = await openClient(all, { ...nodePlatform(), oneTimeKeys: 10, ...parts });
      client.faults$.subscribe(({ code }) => faults.push(code));
      later(() => client.close());
      return client;
    }
    const [a, b] = [await open('alice', { engine: alice }), await open('bob', { engine: bob, network })];
    if (acquainted) {
      await Promise.all([a.send('bob', 'hello'), receive(b, 1)]);
      await Promise.all([b.send('alice', 'hello'), receive(a, 1)]);
      await Promise.all([a.stopRelaySubscription(), b.stopRelaySubscription()]);
    }
    return [a, b];
  }

  for (const sealedSender of ['disabled', 'preferred']) {
    it(`[M4] [S9] is encrypted and decrypted in batches, in order, with sealed sender ${sealedSender}`, async () => {
      const engines = { alice: noting('encrypt'), bob: noting('decrypt') };
      const [alice, bob] = await pair({ ...engines, sealedSender, deliveryReceipts: 'off' });
      await sendAll(alice, bob, texts(450));
      expect(await receive(bob, 450)).to.eql(texts(450));
      for (const { sizes } of Object.values(engines)) expect(sizes).to.include(100).and.have.length.below(20);
    });
  }

  it('may start its session', async () => {
    const [alice, bob] = await pair({ acquainted: false });
    await sendAll(alice, bob, texts(250));
    expect(await receive(bob, 250)).to.eql(texts(250));
  });

  it('gets past a damaged envelope, which is sent again', async () => {
    const network = rewriting((message, count) => [count === 150 ? changedAt(message, 150) : message]);
    const [alice, bob] = await pair({ network, sealedSender: 'disabled' });
    await sendAll(alice, bob, texts(300));
    alice.startRelaySubscription();
    expect(await receive(bob, 300)).to.have.members(texts(300));
    expect(faults.splice(0)).to.eql(['DECRYPTION_FAILED']);
  });

  it('keeps nothing of a decryption that is refused, so the true envelope can still be read', async () => {
    const SERIAL_AT = 4;
    let withheld;
    const network = rewriting((message, count) => {
      if (count === 150) return [changedAt((withheld = message), SERIAL_AT)];
      return count === 251 ? [message, { ...withheld, messageId: 'late' }] : [message];
    });
    const [alice, bob] = await pair({ network, sealedSender: 'disabled' });
    await sendAll(alice, bob, texts(250));
    expect(await receive(bob, 250)).to.have.members(texts(250));
    expect(faults.splice(0)).to.eql(['DECRYPTION_FAILED']);
  });

  it('[K1] is decrypted while its handler answers on the same session', async () => {
    const [alice, bob] = await pair({});
    await sendAll(alice, bob, texts(400));
    let count = 0;
    const answer = () => ++count % 20 === 0 && bob.send('alice', `answer ${count / 20 - 1}`);
    expect(await receive(bob, 400, answer)).to.eql(texts(400));
    expect(await receive(alice, 20)).to.eql(texts(20, 'answer'));
  });

  it('[K1] is encrypted while receipts are encrypted on the same session', async () => {
    const marks: Promise<void>[] = [];
    let isSending = false;
    const message = { sender: { account: 'bob', deviceId: 1 }, clientMessageId: 'any' };
    const mark = () => isSending && marks.length < 20 && marks.push(alice.markRead([message]));
    const [alice, bob] = await pair({ alice: noting('encrypt', mark) });
    isSending = true;
    await sendAll(alice, bob, texts(800));
    expect(await receive(bob, 800)).to.eql(texts(800));
    isSending = false;
    expect(await Promise.all(marks)).to.have.length.above(4);
  });
});
