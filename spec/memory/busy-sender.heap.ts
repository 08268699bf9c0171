import { once } from 'node:events';
import { createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect } from 'chai';
import { cleanUps, serve } from '../relay/support/server.js';
import { heapAfterGc, measured, MIB } from './heap.js';
import { BODY, open } from './support.js';

const [OUTSTANDING, MESSAGES, WARM_UP] = [500, 50_000, 5000];

/** Forwards requests to the Relay, and closes each connection after its answer. */
async function closingProxy(later, relayUrl) {
  const proxy = createServer((incoming, outgoing) => {
    const { method, headers } = incoming;
    const forwarded = request(relayUrl + incoming.url, { method, headers }, (answer) =>
      answer.pipe(outgoing.writeHead(answer.statusCode!, { ...answer.headers, connection: 'close' })),
    );
    incoming.pipe(forwarded.on('error', () => outgoing.destroy()));
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  later(() => (proxy.closeAllConnections(), proxy.close()));
  return `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
}

describe('The heap of a sender that is never idle', () => {
  const later = cleanUps();

  it('[F19] is level while 500 sends are outstanding, over connections that close after each answer', async () => {
    const { url } = await serve(later);
    const alice = await open(later, await closingProxy(later, url), 'alice', { autoStart: false });
    await open(later, url, 'bob', { autoStart: false });
    const readings: number[] = [];
    let started = 0;

    async function sendOneByOne() {
      while (started < MESSAGES) {
        if (++started % WARM_UP === 0 && started < MESSAGES) readings.push(await heapAfterGc());
        await alice.send('bob', BODY);
      }
    }
    await Promise.all(Array.from({ length: OUTSTANDING }, sendOneByOne));

    expect(readings).to.have.length(9);
    expect(measured('Growth across 45,000 sends', Math.max(...readings) - readings[0])).to.be.below(4 * MIB);
  });
});
