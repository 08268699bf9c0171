import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { get as getSecurely } from 'node:https';
import { expect } from 'chai';
import { filter, firstValueFrom, map, take, toArray } from 'rxjs';
import { createClient, memoryStore } from 'sealstream';
import { hostedMailbox } from 'sealstream/mailbox';
import { selfSigned } from './support/certificate.js';
import { freePort, startNginx } from './support/nginx.js';
import { cleanUps, httpTransport, quiet, serve } from './support/server.js';
import { errorOf, join, numbered } from './support/wire-client.js';

describe('A Relay behind nginx', () => {
  const later = cleanUps();
  const proxyTo = (url, more = '') =>
    startNginx(later, (port) => `server { listen 127.0.0.1:${port}; ${more} location / { proxy_pass ${url}; } }`);

  async function client(relayUrl, account) {
    const opened = await createClient({ relayUrl, account, store: memoryStore(), logger: quiet });
    later(() => opened.close());
    return opened;
  }

  async function expectBurstToArrive(relayUrl, count) {
    const [alice, bob] = await Promise.all([client(relayUrl, 'alice'), client(relayUrl, 'bob')]);
    const names$ = bob.consume().pipe(
      map(({ body }) => String(body).trim()),
      take(count),
      toArray(),
    );
    const arrived = firstValueFrom(names$);
    await Promise.all(numbered(count).map((name) => alice.send('bob', name.padEnd(8192))));
    expect(await arrived).to.eql(numbered(count));
    return bob;
  }

  it('[F23] carries a burst of any size with its defaults, and keeps its metrics to itself', async () => {
    const url = await proxyTo((await serve(later, { registration: 'open' })).url);
    await expectBurstToArrive(url, 300);
    expect((await httpTransport(url)('GET', '/metrics', '', '')).status).to.equal(401);
  });

  it('[F23] carries a burst under a lower limit on bodies', async () => {
    await expectBurstToArrive(
      await proxyTo((await serve(later, { registration: 'open' })).url, 'client_max_body_size 300k;'),
      100,
    );
  });

  it("[F23] gives each of nginx's own answers its code", async () => {
    const relay = await serve(later, { registration: 'open' });
    const { token } = await join(relay.transport, 'bob');
    const url = await proxyTo(
      relay.url,
      `location /busy/ { add_header Retry-After 9 always; return 429; }
      location /closed/ { return 503; }
      location /slow/ { return 504; }
      location /page/ { default_type text/html; return 200 "<html>Sign in</html>"; }`,
    );
    const failure = (path) =>
      errorOf(firstValueFrom(hostedMailbox({ relayUrl: url + path, getToken: () => token }).pull()));
    expect(await failure('/busy')).to.include({ code: 'RATE_LIMITED', retryable: true, retryAfterMs: 9000 });
    expect(await failure('/page')).to.include({ code: 'INVALID_RESPONSE', retryable: true });
    await relay.close();
    for (const path of ['', '/closed', '/slow'])
      expect(await failure(path)).to.include({ code: 'RELAY_UNAVAILABLE', retryable: true });
  });

  it("[F23] has TLS, sockets, its health and its callers' addresses with the configuration in the manual", async () => {
    const manual = readFileSync(new URL('../../docs/relay.md', import.meta.url), 'utf8');
    const [, documented] = /```nginx\n(.*?)```/s.exec(manual)!;
    const [tls, tlsPort] = [selfSigned(), await freePort()];
    const inFrontOf = ({ url }, tlsPort) =>
      startNginx(
        later,
        (port) =>
          documented
            .replace('listen 443 ssl;', `listen 127.0.0.1:${tlsPort} ssl; listen 127.0.0.1:${port};`)
            .replace('http://127.0.0.1:8787', url)
            .replaceAll('/etc/ssl/relay/', ''),
        { 'fullchain.pem': tls.cert, 'key.pem': tls.key },
      );
    const limits = { addressRequestsPerMinute: 60, rateLimitLoopback: true };
    const url = await inFrontOf(
      await serve(later, { registration: 'open', trustedProxies: ['127.0.0.1'], limits }),
      tlsPort,
    );

    const bob = await expectBurstToArrive(`${url}/chat`, 10);
    await firstValueFrom(bob.connection$.pipe(filter(({ state }) => state === 'connected')));
    const ask = async (path, localAddress) => {
      const options = { ca: tls.cert, servername: 'localhost', localAddress, agent: false };
      return (await once(getSecurely(`https://127.0.0.1:${tlsPort}/chat${path}`, options), 'response'))[0].resume()
        .statusCode;
    };
    expect(await ask('/healthz', '127.0.0.2')).to.equal(200);
    while ((await ask('/v1/connection', '127.0.0.2')) !== 429);
    expect(await ask('/v1/connection', '127.0.0.3')).to.equal(200);

    const undecided = await inFrontOf(await serve(later), await freePort());
    expect((await errorOf(client(`${undecided}/chat`, 'eve'))).message).to.include('chooses who may register');
  });
});
