import { once } from 'node:events';
import { expect } from 'chai';
import { NEVER } from 'rxjs';
import { TestScheduler } from 'rxjs/testing';
import { connectClientOnSocket, exposeClientOnSocket } from 'sealstream/bridge';
import { WebSocket, WebSocketServer } from 'ws';
import { toProvenPage } from '../../src/bridge/host-handshake.js';
import { knock, proofOf } from './handshakes.js';
import { useRealClients } from './real-clients.js';
import { failureOf } from './support.js';

const origin = 'http://localhost:4200';
const secret = 'a secret of the two sides';
const hostNonce = 'b'.repeat(64);
const WELCOME = JSON.stringify({ type: 'welcome', version: 1, account: 'bob', deviceId: 1 });

describe("the bridge's handshake", () => {
  const real = useRealClients();
  const listen = async () => {
    const host = await exposeClientOnSocket(real.bob, { origins: [origin], secret });
    real.later(host.close);
    return host;
  };

  /** Another program on a port. `visit` is all that its first caller said, once that has hung up. */
  async function impostor(greet: (socket: WebSocket, exchange: any, protocols: string[]) => unknown, port = 0) {
    const server = new WebSocketServer({ host: '127.0.0.1', port });
    real.later(() => (server.clients.forEach((socket) => socket.terminate()), server.close()));
    await once(server, 'listening');
    port = (server.address() as any).port;
    const visit = new Promise<{ headers: string; frames: string[] }>((resolve) => {
      server.on('connection', (socket, { headers }) => {
        const protocols = headers['sec-websocket-protocol']!.split(/, ?/);
        const frames: string[] = [];
        socket.on('message', (frame) => frames.push(String(frame)));
        socket.on('close', () => resolve({ headers: JSON.stringify(headers), frames }));
        greet(socket, { port, hostNonce, pageNonce: protocols[1].slice(-64) }, protocols);
      });
    });
    return { address: { url: `ws://127.0.0.1:${port}`, secret, origin }, visit };
  }
  const greeting = (...proved: Parameters<typeof proofOf>) => `${hostNonce} ${proofOf(...proved)}`;

  it('gives the host a proof, and never the secret', async () => {
    let expected;
    const { address, visit } = await impostor((socket, exchange) => {
      expected = proofOf(secret, 'page', exchange);
      socket.send(greeting(secret, 'host', exchange));
      socket.on('message', (frame) => String(frame).includes('hello') && socket.send(WELCOME));
    });
    await (await connectClientOnSocket(address)).close();
    const { headers, frames } = await visit;
    expect(frames).to.eql([expected, '{"type":"hello"}']);
    expect(headers).not.to.include(secret).and.not.include(Buffer.from(secret).toString('hex'));
  });

  for (const [what, greetingOf] of Object.entries({
    'skips its proof': () => WELCOME,
    'has another secret': (exchange) => greeting('some other secret', 'host', exchange),
    'repeats an old proof': (exchange) => greeting(secret, 'host', { ...exchange, pageNonce: '0'.repeat(64) }),
    "shows a page's proof": (exchange) => greeting(secret, 'page', exchange),
  })) {
    it(`says nothing to a host that ${what}`, async () => {
      const { address, visit } = await impostor((socket, exchange) => socket.send(greetingOf(exchange)));
      expect(await failureOf(connectClientOnSocket(address))).to.include({ code: 'UNAUTHORIZED' });
      expect((await visit).frames).to.eql([]);
    });
  }

  it('says nothing to a program that passes on the greeting of the real host, from another port', async () => {
    const host = await listen();
    const { address, visit } = await impostor((socket, _, protocols) => {
      new WebSocket(host.url, protocols, { origin }).on('message', (frame) => socket.send(String(frame)));
    });
    expect(await failureOf(connectClientOnSocket(address))).to.include({ code: 'UNAUTHORIZED' });
    expect((await visit).frames).to.eql([]);
  });

  it('keeps a waiting send from a program that took the port after the host', async () => {
    const host = await listen();
    const page = await connectClientOnSocket({ ...host, origin });
    real.later(page.close);
    await host.close();
    const { visit } = await impostor(
      (socket) => {
        page.send('alice', 'private').catch(() => undefined);
        socket.send(WELCOME);
      },
      Number(new URL(host.url).port),
    );
    expect((await visit).frames).to.eql([]);
  });

  it('serves no page whose proof is missing, foreign, old or its own', async () => {
    const { url } = await listen();
    let old;
    const proving = (exchange) => (old = proofOf(secret, 'page', exchange));
    expect(await knock(url, proving, { origin })).to.eql(['greeting', 'welcome']);
    for (const prove of [
      () => '{"type":"hello"}',
      () => secret,
      () => old,
      ({ hostProof }) => hostProof,
      (exchange) => proofOf('some other secret', 'page', exchange),
      (exchange) => proofOf(secret, 'page', { ...exchange, port: exchange.port + 1 }),
      (exchange) => Buffer.from(proofOf(secret, 'page', exchange)),
    ]) {
      expect(await knock(url, prove, { origin })).to.eql(['greeting']);
    }
  });

  it('closes the socket of a page that gives no proof for 12 s', () => {
    new TestScheduler((actual, expected) => expect(actual).to.eql(expected)).run((marbles) => {
      const link = marbles.cold('c', { c: { send: () => undefined, received$: NEVER } });
      marbles.expectObservable(toProvenPage(link, secret, 1, hostNonce)).toBe('12s |');
      marbles.expectSubscriptions(link.subscriptions).toBe('^ 11999ms !');
    });
  });
});
