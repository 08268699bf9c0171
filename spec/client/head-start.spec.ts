import { expect } from 'chai';
import { firstValueFrom, map, take, toArray } from 'rxjs';
import { memoryStore } from 'sealstream';
import { openClient } from '../../src/client/open-client.js';
import { systemRuntime } from '../../src/core/runtime.js';
import { onThisThread } from '../../src/crypto/offload/tasks.js';
import { nodeNetwork } from '../../src/transport/node-network.js';
import { cleanUps, quiet, serve } from '../relay/support/server.js';

const texts = (count: number, word = 'plain') => Array.from({ length: count }, (_, index) => `${word} ${index}`);
const sendAll = (from, to, bodies) => Promise.all(bodies.map((body) => from.send(to.account, body)));

function receive(client, count: number, handler?) {
  client.startRelaySubscription();
  const bodies$ = client.consume(handler).pipe(map(({ body }) => body));
  return firstValueFrom<string[]>(bodies$.pipe(take(count), toArray()));
}

/** Rewrites the word in a plaintext, so that a message shows whether it went through a task. */
function mark(plaintext) {
  const bytes = Buffer.from(plaintext.buffer, plaintext.byteOffset, plaintext.length);
  if (bytes.includes('plain ')) bytes.write('ahead ', bytes.indexOf('plain '));
}
const unmarked = (bodies: string[]) => bodies.map((body) => body.replace('ahead', 'plain'));
const marked = (bodies: string[]) => bodies.filter((body) => body.startsWith('ahead')).length;

/** Runs tasks on copies, as a thread does, and marks what passes through those of one name. */
const marking = (marks: string, afterEach: (count: number) => unknown = () => undefined) =>
  async function* (name, self, given) {
    const input = structuredClone(given);
    if (name === 'encrypt' && marks === name) input.items.forEach(({ plaintext }) => mark(plaintext));
    let count = 0;
    for await (const result of onThisThread(name, self, input) as any) {
      if (name === 'decrypt' && marks === name && result) mark(result.plaintext);
      if (name === marks && (await afterEach(++count)) === 'end') return;
      yield result;
    }
  };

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

describe('crypto that is done ahead of its store operation', () => {
  const later = cleanUps();
  const faults: string[] = [];
  afterEach(() => expect(faults.splice(0)).to.eql([]));

  async function pair({ alice, bob, network = nodeNetwork(), acquainted = true, ...options }: any) {
    const { url: relayUrl } = await serve(later);
    async function open(account, host) {
      const all = { relayUrl, account, store: memoryStore(), logger: quiet, autoStart: false, ...options };
      const client = await openClient(all, { runtime: systemRuntime, network: nodeNetwork(), ...host });
      client.faults$.subscribe(({ code }) => faults.push(code));
      later(() => client.close());
      return client;
    }
    const [a, b] = [await open('alice', { offload: alice }), await open('bob', { offload: bob, network })];
    if (acquainted) {
      await Promise.all([a.send('bob', 'hello'), receive(b, 1)]);
      await Promise.all([b.send('alice', 'hello'), receive(a, 1)]);
      await Promise.all([a.stopRelaySubscription(), b.stopRelaySubscription()]);
    }
    return [a, b];
  }

  for (const sealedSender of ['disabled', 'preferred']) {
    it(`[M4] decrypts a backlog in order, with sealed sender ${sealedSender}`, async () => {
      const [alice, bob] = await pair({ bob: marking('decrypt'), sealedSender });
      await sendAll(alice, bob, texts(450));
      const bodies = await receive(bob, 450);
      expect(unmarked(bodies)).to.eql(texts(450));
      expect(marked(bodies)).to.be.above(440);
    });

    it(`[S9] encrypts a backlog in order, with sealed sender ${sealedSender}`, async () => {
      const [alice, bob] = await pair({ alice: marking('encrypt'), sealedSender });
      await sendAll(alice, bob, texts(800));
      const bodies = await receive(bob, 800);
      expect(unmarked(bodies)).to.eql(texts(800));
      expect(marked(bodies)).to.be.above(0);
    });
  }

  it('leaves the start of a session to the store, which spends its prekey', async () => {
    const [alice, bob] = await pair({ bob: marking('decrypt'), acquainted: false });
    await sendAll(alice, bob, texts(250));
    const bodies = await receive(bob, 250);
    expect(unmarked(bodies)).to.eql(texts(250));
    expect(bodies[0]).to.equal('plain 0');
    expect(marked(bodies)).to.be.above(100);
  });

  it('does the rest itself where a task ends early', async () => {
    const [alice, bob] = await pair({ bob: marking('decrypt', (count) => count > 3 && 'end') });
    await sendAll(alice, bob, texts(250));
    const bodies = await receive(bob, 250);
    expect(unmarked(bodies)).to.eql(texts(250));
    expect(marked(bodies)).to.be.within(3, 50);
  });

  it('gets past a damaged envelope, which is sent again', async () => {
    const network = rewriting((message, count) => [count === 150 ? changedAt(message, 150) : message]);
    const [alice, bob] = await pair({ bob: marking('decrypt'), network, sealedSender: 'disabled' });
    await sendAll(alice, bob, texts(300));
    alice.startRelaySubscription();
    expect(unmarked(await receive(bob, 300))).to.have.members(texts(300));
    expect(faults.splice(0)).to.eql(['DECRYPTION_FAILED']);
  });

  it('keeps nothing of a decryption that is refused, so the true envelope can still be read', async () => {
    const SERIAL_AT = 4;
    let withheld;
    const network = rewriting((message, count) => {
      if (count === 150) return [changedAt((withheld = message), SERIAL_AT)];
      return count === 251 ? [message, { ...withheld, messageId: 'late' }] : [message];
    });
    const [alice, bob] = await pair({ bob: marking('decrypt'), network, sealedSender: 'disabled' });
    await sendAll(alice, bob, texts(250));
    expect(unmarked(await receive(bob, 250))).to.have.members(texts(250));
    expect(faults.splice(0)).to.eql(['DECRYPTION_FAILED']);
  });

  it('[K1] drops decryptions whose session has since encrypted', async () => {
    const [alice, bob] = await pair({ bob: marking('decrypt') });
    await sendAll(alice, bob, texts(400));
    let count = 0;
    const answer = () => ++count % 20 === 0 && bob.send('alice', `answer ${count / 20 - 1}`);
    expect(unmarked(await receive(bob, 400, answer))).to.eql(texts(400));
    expect(await receive(alice, 20)).to.eql(texts(20, 'answer'));
  });

  it('[K1] drops encryptions whose session has since encrypted', async () => {
    let tasks = 0;
    const message = { sender: { account: 'bob', deviceId: 1 }, clientMessageId: 'any' };
    const [alice, bob] = await pair({ alice: marking('encrypt', () => (tasks++, alice.markRead([message]))) });
    await sendAll(alice, bob, texts(800));
    expect(await receive(bob, 800)).to.eql(texts(800));
    expect(tasks).to.be.above(0);
  });
});
