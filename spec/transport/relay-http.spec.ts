import { expect } from 'chai';
import { build } from 'esbuild';
import { firstValueFrom, lastValueFrom, NEVER, of, throwError } from 'rxjs';
import { hostedMailbox, SealstreamError } from 'sealstream/mailbox';
import { systemRuntime } from '../../src/core/runtime.js';
import { mailboxTransport } from '../../src/transport/mailbox-transport.js';
import { relayHttp } from '../../src/transport/relay-http.js';
import { normalizeRelayUrl } from '../../src/transport/relay-url.js';
import { routes } from '../../src/wire/routes.js';

const json = (body: unknown, status = 200) => of({ status, body: JSON.stringify(body) });
const refusal = (status: number, code: string, message = 'No') =>
  json({ error: { code, message, retryable: false } }, status);

function setUp({
  answer = () => json({ messages: [] }),
  lookup = {},
  getToken = () => 'token',
  socket$ = NEVER,
}: any = {}) {
  const requests: any[] = [];
  const network: any = {
    request: (request) =>
      request.url.endsWith('/connection')
        ? json({ protocolVersion: 1, ...lookup })
        : (requests.push(request), answer(request)),
    connect: (url, protocols) => (requests.push({ url, protocols }), socket$),
  };
  const http = relayHttp({ relayUrl: 'https://relay.test/base/', network, runtime: systemRuntime, getToken });
  const call = (route: any = routes.pull): Promise<any> => firstValueFrom(http.call(route, {})).catch((error) => error);
  return { requests, call, transport: mailboxTransport(http) };
}

describe('relayHttp', () => {
  it('sends the token on device routes only, and marks sealed requests', async () => {
    const { call, requests } = setUp();
    for (const route of Object.values(routes)) if (route !== routes.connection) await call(route);

    for (const { url, headers, sealed } of requests) {
      const { access } = Object.values(routes).find(({ path }) => url === `https://relay.test/base${path}`)!;
      expect(headers.authorization, url).to.equal(access === 'device' ? 'Bearer token' : undefined);
      expect(sealed, url).to.equal(access === 'sealed');
    }
    expect(requests).to.have.length(Object.keys(routes).length - 1);
  });

  it('repeats a request once after a 401, with a new token', async () => {
    const { call, requests } = setUp({
      answer: () => refusal(401, 'UNAUTHORIZED'),
      getToken: async (refused = '') => `${refused}t`,
    });

    expect(await call()).to.include({ code: 'UNAUTHORIZED' });
    expect(requests.map(({ headers }) => headers.authorization)).to.deep.equal(['Bearer t', 'Bearer tt']);
  });

  it('sends requests and sockets to the endpoint of the lookup', async () => {
    const { call, requests, transport } = setUp({ lookup: { endpoint: 'wss://eu.relay.test/x/' } });
    await call();
    transport.connect().subscribe().unsubscribe();

    expect(requests.map(({ url }) => url)).to.deep.equal([
      'https://eu.relay.test/x/v1/mailbox/pull',
      'wss://eu.relay.test/x/v1/mailbox/connect',
    ]);
  });

  for (const endpoint of ['http://relay.test', 'ws://relay.test', 'file:///x', 'relay.test', '']) {
    it(`sends nothing when an https Relay names the endpoint "${endpoint}"`, async () => {
      const { call, requests } = setUp({ lookup: { endpoint } });

      expect(await call()).to.include({ code: 'INVALID_RESPONSE' });
      expect(requests).to.deep.equal([]);
    });
  }

  it('cuts the message of a Relay short, and takes out its control characters', async () => {
    const { call } = setUp({
      answer: () => refusal(400, 'BAD', 'a\u001b[2J\r\n\u009b\u202e\u2028b'.padEnd(9999, 'c')),
    });

    expect((await call()).message).to.equal(`${'a [2J     b'.padEnd(300, 'c')}…`);
  });

  it('names the field of an ill-formed answer, but not its value', async () => {
    const error = await setUp({ answer: () => json({ messages: [], retainedWork: 'secret' }) }).call();

    expect(error).to.include({ code: 'INVALID_RESPONSE', retryable: true });
    expect(error.message).to.equal("The Relay's answer has an ill-formed retainedWork");
  });

  it('[F22] parses no answer or frame that is too deep or has too many values', async () => {
    for (const junk of ['['.repeat(40) + ']'.repeat(40), `[${Array(50_001).fill('{}')}]`]) {
      const { call, transport } = setUp({
        answer: () => of({ status: 200, body: `{"messages":[],"unknown":${junk}}` }),
        socket$: of({ type: 'received', frames: [`{"type":"unknown","unknown":${junk}}`] }),
      });

      expect((await call()).message).to.match(/^The Relay's answer (is nested|has) more than/);
      expect(await lastValueFrom(transport.connect())).to.deep.equal({ type: 'closed', reason: 'frame' });
    }
  });

  for (const [status, code, retryable] of [
    [200, 'INVALID_RESPONSE', true],
    [403, 'INVALID_RESPONSE', true],
    [404, 'INVALID_RESPONSE', true],
    [408, 'RELAY_UNAVAILABLE', true],
    [413, 'REQUEST_TOO_LARGE', false],
    [429, 'RATE_LIMITED', true],
    [502, 'RELAY_UNAVAILABLE', true],
    [503, 'RELAY_UNAVAILABLE', true],
    [504, 'RELAY_UNAVAILABLE', true],
  ] as const) {
    it(`[F23] takes a proxy's own ${status} for ${code}`, async () => {
      for (const body of ['<html>secret</html>', ...(status === 200 ? [] : ['', '{"error":"secret"}'])]) {
        const error = await setUp({ answer: () => of({ status, body, retryAfter: '7' }) }).call();

        expect(error).to.include({ code, retryable });
        expect(error.retryAfterMs).to.equal(status === 200 ? undefined : 7000);
        expect(error.message).to.include('proxy').and.not.include('secret');
      }
    });
  }

  it('[P5] passes on the failed entries of a socket', async () => {
    const frame = { type: 'failed-entries', failedEntries: [{ messageId: '7', reason: 'checksum' }] };
    const { transport } = setUp({ socket$: of({ type: 'received', frames: [JSON.stringify(frame)] }) });

    expect(await firstValueFrom(transport.connect())).to.deep.equal({ type: 'received', frames: [frame] });
  });

  it('reports a failure of the network, or of getToken, as an unreachable Relay', async () => {
    const cause = new Error('down');
    for (const failure of [{ answer: () => throwError(() => cause) }, { getToken: () => Promise.reject(cause) }]) {
      expect(await setUp(failure).call()).to.include({ code: 'RELAY_UNREACHABLE', retryable: true, cause });
    }
  });

  it('refuses, without showing it, a token that no header can carry', async () => {
    const error = await setUp({ getToken: () => 'secret\r\nx: y' }).call();

    expect(error.code).to.equal('INVALID_ARGUMENT');
    expect(error.message).not.to.contain('secret');
  });

  it('[C7] closes the socket as revoked when getToken, or any request, says so', async () => {
    const revoked = { type: 'closed', reason: 'revoked' };
    const tokenless = setUp({ getToken: () => Promise.reject(new SealstreamError('DEVICE_REVOKED', 'Gone')) });
    expect(await firstValueFrom(tokenless.transport.connect())).to.deep.equal(revoked);

    const { transport, call } = setUp({ answer: () => refusal(403, 'DEVICE_REVOKED') });
    const [closed] = await Promise.all([firstValueFrom(transport.connect()), call(routes.send)]);
    expect(closed).to.deep.equal(revoked);
  });

  it('keeps its token when a socket fails for another reason than a refusal', async () => {
    const refused: unknown[] = [];
    const { transport } = setUp({
      socket$: of({ type: 'closed', code: 1006, status: 503 }),
      getToken: (token) => (refused.push(token), 't'),
    });
    for (let n = 0; n < 2; n++) await firstValueFrom(transport.connect());

    expect(refused).to.deep.equal([undefined, undefined]);
  });
});

describe('normalizeRelayUrl', () => {
  it('gives an http or https base with no trailing slash', () => {
    const inputs = [
      ' ws://relay.test:81/ ',
      'WSS://Relay.Test/a/b//',
      'https://relay.test:443',
      new URL('http://[::1]:1'),
    ];
    expect(inputs.map(normalizeRelayUrl)).to.deep.equal([
      'http://relay.test:81',
      'https://relay.test/a/b',
      'https://relay.test',
      'http://[::1]:1',
    ]);
  });

  for (const [input, fix] of [
    ['localhost:8787', 'use http://localhost:8787'],
    ['relay.test/chat', 'use https://relay.test/chat'],
    ['ftp://relay.test', 'such as https://'],
    ['https://me:secret@relay.test/?secret', 'use https://relay.test'],
    [undefined, 'such as https://'],
  ]) {
    it(`shows the fix for ${input}`, () => {
      expect(() => normalizeRelayUrl(input))
        .to.throw(SealstreamError, fix)
        .and.satisfy(({ code, message }) => code === 'INVALID_ARGUMENT' && !message.includes('secret'));
    });
  }
});

describe('hostedMailbox', () => {
  it('names the option that is wrong', () => {
    const options = { relayUrl: 'https://relay.test', getToken: () => 'token' };
    for (const name of ['relayUrl', 'getToken', 'fetch', 'WebSocket']) {
      expect(() => hostedMailbox({ ...options, [name]: 1 })).to.throw(SealstreamError, name);
    }
  });

  it('pulls in no Node code through the entry for browsers', async () => {
    const entryPoints = ['src/entries/mailbox.ts'];
    const { metafile } = await build({ entryPoints, bundle: true, write: false, metafile: true, platform: 'browser' });

    expect(Object.keys(metafile.inputs).filter((path) => /undici|\/ws\/|node-network/.test(path))).to.deep.equal([]);
  });
});
