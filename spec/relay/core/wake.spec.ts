import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect } from 'chai';
import { accountIdOf } from 'sealstream/relay';
import { SECOND_MS } from '../../../src/core/durations.js';
import { cleanUps } from '../support/server.js';
import { START, virtualRelay } from '../support/virtual-relay.js';
import { postTo } from '../support/wire-client.js';

describe('The wake webhook', () => {
  const later = cleanUps();
  const secret = 'w'.repeat(32);
  let relay, alice, bob, calls, statuses, running;

  beforeEach(async () => {
    [calls, statuses, running] = [[], [], []];
    const server = createServer(async (request, response) => {
      calls.push({ body: await text(request), signature: request.headers['sealstream-signature'] });
      response.writeHead(statuses.shift() ?? 204).end();
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    later(() => server.close().closeAllConnections());
    // The calls are real, and are watched only so that the clock can wait for them.
    const realFetch = fetch;
    globalThis.fetch = (...args) => running[running.push(realFetch(...args)) - 1];
    later(() => (globalThis.fetch = realFetch));
    const url = `http://127.0.0.1:${(server.address() as any).port}/wake`;
    relay = await virtualRelay(later, { wakeWebhook: { url, secret } });
    [alice, bob] = [await relay.join('alice'), await relay.join('bob')];
  });

  async function pass(seconds) {
    for (let second = 0; second < seconds; second++) {
      await relay.advance(SECOND_MS);
      await Promise.allSettled(running);
    }
  }
  const secondsOfCalls = () => calls.map(({ body }) => (JSON.parse(body).at - START) / SECOND_MS);

  it('names the device and nothing of its mail, under a signature', async () => {
    await alice.send(bob, ['hi']);
    await pass(1);
    const body = JSON.stringify({ type: 'wake', accountId: accountIdOf('Bob'), deviceId: 1, at: START + 1000 });
    expect(calls).to.eql([{ body, signature: `sha256=${createHmac('sha256', secret).update(body).digest('hex')}` }]);
  });

  it('is called at most every 30 s, for new mail only, and by one node only', async () => {
    await relay.startNode();
    await alice.send(bob, ['first']);
    await pass(5);
    await alice.send(bob, ['second', 'third']);
    await pass(70);
    expect(secondsOfCalls()).to.eql([1, 31]);
  });

  it('is not called while a device is connected to any node, but is when it leaves with mail waiting', async () => {
    const socket = await (await relay.startNode()).connect(bob);
    await alice.send(bob, ['hi']);
    await pass(60);
    await socket.say('ping');
    await pass(40);
    socket.listener.closed();
    await pass(2);
    expect(secondsOfCalls()).to.eql([101]);
  });

  it('[U5] is not called for mail that can wait, until other mail comes', async () => {
    await alice.send(bob, ['receipt'], { wake: false });
    await pass(40);
    await alice.post(postTo(bob, 'hi', { wake: true }), postTo(bob, 'receipt', { wake: false }));
    await pass(5);
    await alice.send(bob, ['receipt'], { wake: false });
    await pass(70);
    expect(secondsOfCalls()).to.eql([41]);
  });

  it('[U5] is not called for what is left once the mail that wakes is acknowledged', async () => {
    await alice.post(postTo(bob, 'hi'), postTo(bob, 'receipt', { wake: false }));
    await bob.acknowledge({ messages: (await bob.pull()).messages.slice(0, 1) });
    await pass(3);
    expect(calls).to.eql([]);
  });

  it('[U4] is called for a suspended account only when it is resumed', async () => {
    await relay.core.accounts.suspend('bob');
    await alice.send(bob, ['hi']);
    await pass(10);
    await relay.core.accounts.resume('bob');
    await pass(2);
    expect(secondsOfCalls()).to.eql([11]);
  });

  it('is not called for mail that was pulled in time, or for an ephemeral message', async () => {
    await alice.post(postTo(bob, 'hi'), postTo(bob, 'typing', { ephemeral: true }));
    await bob.drain();
    await pass(3);
    expect(calls).to.eql([]);
  });

  it('is tried three times, and its failure is logged', async () => {
    statuses = [500, 500, 500];
    await alice.send(bob, ['hi']);
    await pass(10);
    expect(secondsOfCalls()).to.eql([1, 3, 5]);
    expect(relay.logs).to.eql([{ reason: 'Status 500', message: 'The wake webhook failed' }]);
  });
});
