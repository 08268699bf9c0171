import { once } from 'node:events';
import { request } from 'node:http';
import { connect as connectTcp } from 'node:net';
import { text } from 'node:stream/consumers';
import { expect } from 'chai';
import { firstValueFrom } from 'rxjs';
import { hostedMailboxOver } from '../../src/transport/hosted-mailbox.js';
import { fetchRequests } from '../../src/transport/web-network.js';
import * as listener from '../../src/relay/server/listener.js';
import { cleanUps, connect, httpTransport, serve } from './support/server.js';
import { errorOf, join } from './support/wire-client.js';

describe("The Relay's HTTP server", () => {
  const later = cleanUps();

  it('answers CORS for listed origins only, refusals included', async () => {
    const origin = 'https://app.example.com';
    const [listing, silent] = [await serve(later, { corsOrigins: [`${origin}/`] }), await serve(later)];
    const allowed = async ({ url }, method, origin) =>
      (await httpTransport(url, { origin })(method, '/v1/mailbox/pull', '', '')).headers['access-control-allow-origin'];
    expect([await allowed(listing, 'OPTIONS', origin), await allowed(listing, 'POST', origin)]).to.eql([
      origin,
      origin,
    ]);
    expect(await allowed(listing, 'OPTIONS', `${origin}.example.net`)).to.equal(undefined);
    expect(await allowed(silent, 'OPTIONS', origin)).to.equal(undefined);
  });

  it('[E6] lets a page cache its preflights and read Retry-After', async () => {
    const origin = 'https://app.example.com';
    const limits = { addressRequestsPerMinute: 1, rateLimitLoopback: true };
    const fromPage = httpTransport((await serve(later, { corsOrigins: [origin], limits })).url, { origin });
    expect((await fromPage('OPTIONS', '/v1/mailbox/pull', '', '')).headers).to.include({
      'access-control-max-age': '86400',
      'access-control-allow-headers': 'authorization, content-type, sealstream-fields',
    });
    await fromPage('GET', '/v1/connection', '', '');
    expect((await fromPage('GET', '/v1/connection', '', '')).headers).to.include({
      'retry-after': '60',
      'access-control-expose-headers': 'retry-after',
    });
  });

  it('[E6] lets a page tell an origin that is not listed from a Relay that is down', async () => {
    const relay = await serve(later, { corsOrigins: ['https://app.example.com'] });
    const failureFrom = (origin) => {
      const asBrowser = async (url, init) => {
        const response = await fetch(url, { ...init, headers: { ...init.headers, origin } });
        if ([origin, '*'].includes(response.headers.get('access-control-allow-origin'))) return response;
        throw new TypeError('Failed to fetch');
      };
      const network: any = { origin, request: fetchRequests(asBrowser), connect() {} };
      return errorOf(firstValueFrom(hostedMailboxOver({ relayUrl: relay.url, getToken: () => 't' }, network).pull()));
    };
    const unlisted = await failureFrom('http://localhost:4200');
    expect(unlisted).to.include({ code: 'ORIGIN_NOT_ALLOWED', retryable: false });
    expect(unlisted.message).to.include('add http://localhost:4200 to its --cors-origins');
    expect((await failureFrom('https://app.example.com')).code).to.equal('UNAUTHORIZED');
    await relay.close();
    expect((await failureFrom('http://localhost:4200')).code).to.equal('RELAY_UNREACHABLE');
  });

  it('[F23] refuses forwarded requests and sockets until its operator has chosen who may register', async () => {
    const [local, open] = [await serve(later), await serve(later, { registration: 'open' })];
    const names = ['forwarded', 'via', 'x-forwarded-for', 'x-forwarded-proto', 'x-real-ip', 'cf-connecting-ip'];
    for (const name of names) {
      const ask = ({ url }, path) => httpTransport(url, { [name]: '192.0.2.1' })('GET', path, '', '');
      const answers = [
        await ask(local, '/v1/connection'),
        await ask(local, '/healthz'),
        await ask(open, '/v1/connection'),
      ];
      expect(
        answers.map(({ status }) => status),
        name,
      ).to.eql([400, 400, 200]);
      expect(answers[0].body).to.include('--open-registration');
    }
    const socket = connect(local.url, await join(local.transport, 'bob'), { headers: { via: '1.1 proxy' } } as any);
    expect((await errorOf(socket)).message).to.include('400');
  });

  it('serves its health, but not its metrics, under a path prefix', async () => {
    const { transport } = await serve(later);
    const paths = ['/healthz', '/chat/healthz?from=probe', '/v1/chat/healthz', '/chat/metrics'];
    const answers = await Promise.all(paths.map((path) => transport('GET', path, '', '')));
    expect(answers.map(({ status }) => status)).to.eql([200, 200, 200, 404]);
  });

  it('answers only to loopback names until its operator has chosen who may register', async () => {
    const statuses = async (options) => {
      const { url } = await serve(later, options);
      const hosts = ['localhost:8787', '127.0.0.1', '[::1]:8787', 'rebound.example.com:8787', '127.0.0.1.example.com'];
      const answers = hosts.map((host) =>
        once(request(`${url}/v1/connection`, { headers: { host } }).end(), 'response'),
      );
      return (await Promise.all(answers)).map(([response]) => response.resume().statusCode);
    };
    expect(await statuses({})).to.eql([200, 200, 200, 400, 400]);
    expect(await statuses({ registration: 'open' })).to.eql([200, 200, 200, 200, 200]);
  });

  it('believes X-Forwarded-For from trusted proxies only, and only their part of it', async () => {
    const statuses = async (trustedProxies, chains) => {
      const limits = { addressRequestsPerMinute: 1, rateLimitLoopback: true };
      const { url } = await serve(later, { registration: 'open', trustedProxies, limits });
      const found: number[] = [];
      for (const chain of chains) {
        found.push((await httpTransport(url, { 'x-forwarded-for': chain })('GET', '/v1/connection', '', '')).status);
      }
      return found;
    };
    const chains = ['192.0.2.1', '192.0.2.2', '192.0.2.3, 192.0.2.1', '192.0.2.2:5000, 127.0.0.9'];
    expect(await statuses(['127.0.0.0/8'], chains)).to.eql([200, 200, 429, 429]);
    expect(await statuses(['127.0.0.2'], chains)).to.eql([200, 429, 429, 429]);
  });

  it('refuses a body that is too large before it has come, whether declared or not', async () => {
    const { url } = await serve(later, { limits: { requestBytes: 1000 } });
    for (const [headers, sent] of [
      [{ 'content-length': 1001 }, 1],
      [{}, 1001],
    ] as const) {
      const unfinished = request(`${url}/v1/sealed/send`, { method: 'POST', headers }).on('error', () => {});
      unfinished.write(' '.repeat(sent));
      const [response] = await once(unfinished, 'response');
      expect([response.statusCode, JSON.parse(await text(response)).error.code]).to.eql([413, 'REQUEST_TOO_LARGE']);
      unfinished.destroy();
    }
  });

  it('cuts off a request that trickles, in its headers or in its body', async () => {
    const shortened: any = Object.entries(listener.TIMEOUTS).map(([name, durationMs]) => [name, durationMs / 500]);
    const server = listener.createServer({}, Object.fromEntries(shortened) as any).on('request', (it) => it.resume());
    const { port } = new URL(await listener.listen(server, { host: '127.0.0.1', port: 0 } as any));
    later(() => server.close());
    for (const start of ['POST / HTTP/1.1\r\nhos', 'POST / HTTP/1.1\r\nhost: x\r\ncontent-length: 9\r\n\r\n{']) {
      const stream = connectTcp(Number(port), '127.0.0.1');
      stream.write(start);
      expect(await text(stream)).to.match(/^HTTP\/1.1 408/);
    }
  });

  it('reports metrics to loopback, or to the holder of the token', async () => {
    const { url, transport } = await serve(later, { registration: 'open' });
    const [alice, bob] = [await join(transport, 'alice'), await join(transport, 'bob')];
    await alice.send(bob, ['one', 'two']);
    await connect(url, bob);
    expect((await transport('GET', '/metrics', '', '')).body.split('\n')).to.include.members([
      'sealstream_messages_stored_total 2',
      'sealstream_sockets 1',
      'sealstream_request_duration_seconds_count{route="register",status="200"} 2',
    ]);
    const guarded = (await serve(later, { metricsToken: 'right' })).transport;
    const forwarded = httpTransport(url, { 'x-forwarded-for': '192.0.2.1' });
    const statusOf = async (via, token = '') => (await via('GET', '/metrics', '', token)).status;
    expect([await statusOf(forwarded), await statusOf(guarded), await statusOf(guarded, 'wrong')]).to.eql([
      401, 401, 401,
    ]);
    expect(await statusOf(guarded, 'right')).to.equal(200);
  });
});
