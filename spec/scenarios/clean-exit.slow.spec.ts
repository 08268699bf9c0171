import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { type AddressInfo, connect, type Socket } from 'node:net';
import { pipeline } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { expect } from 'chai';
import { type Client, createClient, memoryStore } from 'sealstream';
import { startRelay } from 'sealstream/relay';

const SCRIPT = fileURLToPath(new URL('stopping-process.js', import.meta.url));

/** Passes traffic on, but for what would take the client past `moment`. It calls `reached` once the client is there. */
async function proxy(relayUrl: string, moment: string, reached: () => void) {
  const sockets = new Set<Socket>();
  const server = createServer((incoming, outgoing) => {
    const { method, headers, url = '' } = incoming;
    if (url.endsWith('/pull') && moment === 'pulling') return reached();
    if (url.endsWith('/send')) return void (moment === 'backing off' && incoming.socket.destroy());
    const forwarded = request(relayUrl + url, { method, headers, agent: false }, (answer) =>
      answer.pipe(outgoing.writeHead(answer.statusCode!, { 'content-type': 'application/json' })),
    );
    incoming.pipe(forwarded.on('error', () => outgoing.destroy()));
  });
  server.on('connection', (socket) => sockets.add(socket.on('error', () => undefined)));
  server.on('upgrade', ({ url, headers }, socket) => {
    if (moment === 'connecting') return reached();
    if (moment !== 'inside a hook') return void socket.destroy();
    const upstream = connect(Number(new URL(relayUrl).port), '127.0.0.1');
    const lines = Object.entries(headers).map(([name, value]) => `${name}: ${String(value)}`);
    upstream.write([`GET ${url} HTTP/1.1`, ...lines, '', ''].join('\r\n'));
    pipeline(socket, upstream, socket, () => undefined);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () => (server.close(), sockets.forEach((socket) => socket.destroy())),
  };
}

describe('a process that stops its client', () => {
  let relay: Awaited<ReturnType<typeof startRelay>>;
  let peer: Client;
  before(async () => {
    relay = await startRelay({ port: 0, database: ':memory:' });
    peer = await createClient({ relayUrl: relay.url, account: 'peer', store: memoryStore() });
  });
  after(() => peer.close().then(() => relay.close()));

  for (const moment of ['connecting', 'backing off', 'pulling', 'inside a hook']) {
    it(`[F16] [T11] exits by itself within 1 s of stop(): ${moment}`, async () => {
      const { url, close } = await proxy(relay.url, moment, () => child.kill('SIGUSR2'));
      const child = spawn(process.execPath, [SCRIPT, url, moment], { timeout: 60_000 });
      let [errors, stoppedAt] = ['', NaN];
      child.stderr.on('data', (chunk) => (errors += chunk));
      child.stdout.on('data', (chunk) => {
        if (String(chunk).includes('ready')) void peer.enqueue(moment, 'hi');
        if (String(chunk).includes('stopped')) stoppedAt = performance.now();
      });
      const [code] = await once(child, 'close').finally(close);

      expect({ code, errors }).to.eql({ code: 0, errors: '' });
      expect(performance.now() - stoppedAt).to.be.below(1000);
    });
  }
});
