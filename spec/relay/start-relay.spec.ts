import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { get as getSecurely } from 'node:https';
import { join as joinPath } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect } from 'chai';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { startRelay } from 'sealstream/relay';
import { selfSigned } from './support/certificate.js';
import { cleanUps, connect, httpTransport, serve, temporaryFolder } from './support/server.js';
import { call, errorOf, join, refusalOf } from './support/wire-client.js';

describe('startRelay', () => {
  const later = cleanUps();

  it('names what is wrong with its options', async () => {
    const jwt = { issuer: 'backend', audience: 'relay' };
    const mistakes: [object, RegExp][] = [
      [{ host: '0.0.0.0' }, /choose who may register.*--open-registration/],
      [{ trustedProxies: ['127.0.0.1'] }, /choose who may register/],
      [{ prot: 1 }, /Unknown option "prot"/],
      [{ port: '80' }, /port must be a whole number/],
      [{ database: 'mysql://relay:secret@localhost' }, /^The database must be a path/],
      [{ limits: { envelopeByte: 1 } }, /Unknown limit "envelopeByte"/],
      [{ limits: { envelopeBytes: 2 ** 20 } }, /envelopeBytes .* to 716800/],
      [{ retentionMs: 31 * 86_400_000 }, /retention/],
      [{ registration: jwt }, /exactly one of a JWKS URL and a secret/],
      [{ registration: { ...jwt, secret: 'short' } }, /at least 32 bytes/],
      [{ registration: { secret: 's'.repeat(32) } }, /an issuer and an audience/],
      [{ registration: 'open', trustedProxies: ['127.0.0.1/'] }, /not an IP address or a CIDR range/],
      [{ corsOrigins: ['*'] }, /CORS origin must be a URL/],
      [{ tls: { cert: 'no', key: 'no' } }, /TLS certificate and key cannot be used/],
      [{ wakeWebhook: { url: 'http://127.0.0.1' } }, /webhook's secret/],
    ];
    for (const [options, cause] of mistakes) {
      const { code, message } = await errorOf(serve(later, options));
      expect(code, message).to.equal('INVALID_ARGUMENT');
      expect(message).to.match(cause);
    }
  });

  it('refuses a URL that holds credentials, without quoting it', async () => {
    for (const url of ['http://ann:hunter2@127.0.0.1/', 'http://hunter2@127.0.0.1/', 'http://:hunter2@127.0.0.1/']) {
      for (const options of [
        { wakeWebhook: { url, secret: 's'.repeat(32) } },
        { registration: { jwksUrl: url, issuer: 'backend', audience: 'relay' } },
        { endpoint: url },
      ]) {
        const { code, message } = await errorOf(serve(later, options));
        expect(code).to.equal('INVALID_ARGUMENT');
        expect(message)
          .to.match(/must not hold a user name or a password/)
          .and.not.match(/hunter2/);
      }
    }
  });

  it('reports a busy port, and lets go of its database', async () => {
    const port = Number(new URL((await serve(later)).url).port);
    const database = joinPath(temporaryFolder(later), 'relay.db');
    expect((await errorOf(startRelay({ port, database }))).code).to.equal('ADDRESS_IN_USE');
    await serve(later, { database });
  });

  it('serves the lookup, with the endpoint, under any path prefix', async () => {
    const endpoint = 'https://relay.example.com/v1/chat';
    const { url } = await serve(later, { endpoint });
    expect(await call(httpTransport(`${url}/v1/chat`), 'connection')).to.eql({
      protocolVersion: 1,
      endpoint,
      features: ['deliver-within', 'attachments', 'presence', 'device-names', 'account-deletion'],
    });
  });

  it('serves HTTPS', async () => {
    const tls = selfSigned();
    const { url } = await serve(later, { tls });
    const [response] = await once(getSecurely(`${url}/healthz`, { ca: tls.cert, servername: 'localhost' }), 'response');
    expect(JSON.parse(await text(response))).to.eql({ status: 'ok' });
  });

  it('verifies assertions against a JWKS URL, calls its outage no refusal, and takes a new key at once', async () => {
    const [known, unknown] = [await generateKeyPair('ES256'), await generateKeyPair('ES256')];
    const keys = [{ ...(await exportJWK(known.publicKey)), kid: 'old' }];
    let status = 500;
    const backend = createServer((_, response) => response.writeHead(status).end(JSON.stringify({ keys })));
    await once(backend.listen(0, '127.0.0.1'), 'listening');
    later(() => backend.close().closeAllConnections());
    const jwksUrl = `http://127.0.0.1:${(backend.address() as any).port}`;
    const { transport } = await serve(later, { registration: { jwksUrl, issuer: 'backend', audience: 'relay' } });
    const register = async (alg, key, sub = 'alice', kid = 'old') => {
      const jwt = new SignJWT({ sub, iss: 'backend', aud: 'relay' }).setExpirationTime('5m');
      return join(transport, sub, { assertion: await jwt.setProtectedHeader({ alg, kid }).sign(key) });
    };

    expect(await refusalOf(register('ES256', known.privateKey))).to.equal('503 RELAY_UNAVAILABLE');
    status = 200;
    expect(await refusalOf(register('ES256', unknown.privateKey))).to.equal('403 ASSERTION_REFUSED');
    expect(await refusalOf(register('HS256', Buffer.from(JSON.stringify(keys[0]))))).to.equal('403 ASSERTION_REFUSED');
    expect((await register('ES256', known.privateKey)).deviceId).to.equal(1);
    const early = await errorOf(register('ES256', unknown.privateKey, 'bob', 'new'));
    expect(early).to.include({ code: 'ASSERTION_REFUSED', retryable: true });
    keys.push({ ...(await exportJWK(unknown.publicKey)), kid: 'new' });
    expect((await register('ES256', unknown.privateKey, 'bob', 'new')).deviceId).to.equal(1);
  });

  it('on close, answers the running request and tells sockets to reconnect', async () => {
    const relay = await serve(later);
    const socket = await connect(relay.url, await join(relay.transport, 'bob'));
    const running = request(`${relay.url}/v1/auth/challenge`, { method: 'POST', headers: { expect: '100-continue' } });
    await once(running, 'continue');
    const closing = relay.close();
    expect(await socket.closed).to.equal(1001);
    const [response] = await once(running.end('{}'), 'response');
    expect([response.resume().statusCode, response.headers.connection]).to.eql([200, 'close']);
    await Promise.all([closing, relay.close()]);
  });

  it('logs no name, token or envelope, and survives a logger that throws', async () => {
    const lines: unknown[] = [];
    const log = (...line) => {
      lines.push(line);
      throw new Error('broken');
    };
    const { transport } = await serve(later, { logger: { debug: log, info: log, warn: log, error: log } });
    const [alice, bob] = [await join(transport, 'alice'), await join(transport, 'bob')];
    await alice.send(bob, ['a private matter']);
    const [{ envelope }] = (await bob.pull()).messages;
    expect(lines).to.have.length.above(5);
    for (const secret of ['alice', alice.accountId, alice.token, envelope]) {
      expect(JSON.stringify(lines)).not.to.include(secret);
    }
  });
});
