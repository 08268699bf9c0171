import dns from 'node:dns';
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { connect } from 'node:net';
import { expect } from 'chai';
import { filter, firstValueFrom, lastValueFrom } from 'rxjs';
import { createClient, memoryStore } from 'sealstream';
import { nodeNetwork } from '../../src/platform/node/network.js';
import { selfSigned } from '../relay/support/certificate.js';
import { cleanUps, quiet, serve } from '../relay/support/server.js';
import { closing, mockRelays } from '../transport/loopback.js';

const post = (url: string, sealed = false) => ({ method: 'POST', url, headers: {}, body: '{}', sealed }) as const;

describe('Behind an HTTP proxy', () => {
  const [later, mockRelay, tls] = [cleanUps(), mockRelays(), selfSigned()];
  const open = (options) => createClient({ account: 'bob', store: memoryStore(), logger: quiet, ...options });

  /** It takes every name to mean loopback. */
  async function startProxy({ answer = '200 OK', isSecure = false } = {}) {
    const tunnels: any[] = [];
    const server = (isSecure ? https.createServer(tls) : http.createServer()).on('connect', (request, near) => {
      tunnels.push(request);
      later(() => near.destroy());
      near.on('error', () => undefined);
      if (answer === '') return void near.on('end', () => near.destroy()).resume();
      near.write(`HTTP/1.1 ${answer}\r\n\r\n`);
      if (answer !== '200 OK') return;
      const far = connect(Number(request.url.split(':').at(-1)), '127.0.0.1').on('error', () => near.destroy());
      near.pipe(far).pipe(near);
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    later(() => void server.close());
    const { port } = server.address() as any;
    return { url: isSecure ? `https://localhost:${port}` : `http://127.0.0.1:${port}`, server, tunnels };
  }

  for (const isSecure of [false, true]) {
    it(`[F24] a client talks to a Relay with a private certificate, by ${isSecure ? 'https' : 'http'} to the proxy`, async () => {
      const [relay, proxy] = [await serve(later, { tls }), await startProxy({ isSecure })];
      const relayUrl = relay.url.replace('127.0.0.1', 'localhost');
      const options = { relayUrl, ca: tls.cert, proxy: proxy.url.replace('//', '//me:p%40ss@') };
      const [alice, bob] = [await open({ ...options, account: 'alice' }), await open(options)];
      later(() => Promise.all([alice.close(), bob.close()]));
      await firstValueFrom(bob.connection$.pipe(filter(({ state }) => state === 'connected')));
      await alice.send('bob', 'through');
      expect(await firstValueFrom(bob.consume())).to.include({ body: 'through' });
      const authorizations = new Set(proxy.tunnels.map(({ headers }) => headers['proxy-authorization']));
      expect([...authorizations]).to.eql([`Basic ${btoa('me:p@ss')}`]);
    });
  }

  it('[F24] a variable routes requests and the socket, with a User-Agent, and sealed requests have their own tunnel', async () => {
    const seen: any[] = [];
    const relay = await mockRelay((request, response) => (seen.push(request), response.end()));
    relay.sockets.on('connection', (_, request) => seen.push(request));
    const [proxy, { env }] = [await startProxy(), process];
    const before = { ...env };
    Object.assign(env, { http_proxy: proxy.url, no_proxy: 'other.test' });
    later(() =>
      ['http_proxy', 'no_proxy'].forEach((name) => (name in before ? (env[name] = before[name]) : delete env[name])),
    );

    const [network, url] = [nodeNetwork(), relay.url.replace('127.0.0.1', 'relay.test')];
    await firstValueFrom(network.request(post(url)));
    await firstValueFrom(network.request(post(url, true)));
    expect(await firstValueFrom(network.connect(url, []))).to.include({ type: 'opened' });
    const { host } = new URL(url);
    expect(proxy.tunnels.map(({ url }) => url)).to.eql([host, host, host]);
    expect(seen.map(({ headers }) => [headers.host, headers['user-agent']])).to.eql(
      Array(3).fill([host, 'sealstream']),
    );
  });

  it('[F24] a failure names its cause', async () => {
    async function causeOf(options) {
      const error = await open(options).catch((thrown) => thrown);
      expect(error.code).to.equal('RELAY_UNREACHABLE');
      return error.cause.message;
    }
    const relayUrl = (await serve(later, { tls })).url.replace('127.0.0.1', 'localhost');
    const through = async (options?) => causeOf({ relayUrl, proxy: (await startProxy(options)).url });
    const gone = await startProxy();
    gone.server.close();

    expect(await through({ answer: '407 Who' })).to.match(/^The proxy .* user and password \(status 407\)/);
    expect(await through({ answer: '403 No' })).to.match(
      /^The proxy .* did not connect to localhost:\d+ \(status 403\)/,
    );
    expect(await through({ isSecure: true })).to.match(/^The certificate of the proxy/);
    expect(await through()).to.match(/^The certificate of localhost.*SELF_SIGNED/);
    expect(await causeOf({ relayUrl, proxy: gone.url })).to.match(/^The connection to the proxy .* was refused/);
    expect(await causeOf({ relayUrl: gone.url })).to.match(/^The connection to 127.* was refused/);
    const otherName = relayUrl.replace('localhost', '127.0.0.1');
    expect(await causeOf({ relayUrl: otherName, ca: tls.cert })).to.match(/^The certificate .*ALTNAME/);

    const { lookup } = dns;
    later(() => void (dns.lookup = lookup));
    dns.lookup = ((_name, _options, done) =>
      setImmediate(done, Object.assign(new Error(), { code: 'ENOTFOUND' }))) as any;
    expect(await causeOf({ relayUrl: 'https://relay.test', proxy: false })).to.match(/^DNS has no address for relay/);
  });

  it('closes a socket that the proxy refuses, and drops a tunnel that it never answers', async () => {
    const refusing = nodeNetwork({ proxy: (await startProxy({ answer: '403 No' })).url });
    expect(await lastValueFrom(refusing.connect('ws://relay.test', []))).to.eql({ type: 'closed', code: 1006 });

    const silent = await startProxy({ answer: '' });
    const network = nodeNetwork({ proxy: silent.url });
    for (const attempt$ of [network.connect('ws://relay.test', []), network.request(post('http://relay.test'))]) {
      const attempt = (attempt$ as any).subscribe();
      const [, near] = await once(silent.server, 'connect');
      attempt.unsubscribe();
      network.release();
      await closing(near);
    }
  });

  it('refuses a `ca` or a `proxy` that cannot be meant', async () => {
    for (const bad of [{ ca: 'ca.pem' }, { ca: 7 }, { proxy: 'socks5://proxy.test' }, { proxy: true }]) {
      const error = await open({ relayUrl: 'http://127.0.0.1:1', ...bad }).catch((thrown) => thrown);
      expect(error.code).to.equal('INVALID_ARGUMENT');
    }
  });
});
