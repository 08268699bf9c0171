import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { request as requestSecurely } from 'node:https';
import { join as joinPath } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect } from 'chai';
import { selfSigned } from '../relay/support/certificate.js';
import { spawnCli, spawnRelay } from '../relay/support/process.js';
import { cleanUps, connect, serve, temporaryFolder } from '../relay/support/server.js';
import { join, refusalOf } from '../relay/support/wire-client.js';

describe('sealstream relay', () => {
  const later = cleanUps();

  it('prints its URL, logs JSON lines, and ends gracefully on SIGTERM', async () => {
    const relay = await spawnRelay(later, ['--database', ':memory:']);
    const socket = await connect(relay.url, await join(relay.transport, 'bob'));
    const { code, stderr } = await relay.kill('SIGTERM');
    expect(relay.url).to.match(/^http:\/\/127\.0\.0\.1:\d+$/);
    expect([code, await socket.closed]).to.eql([0, 1001]);
    const logged = stderr
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line).msg);
    expect(logged).to.eql(['The Relay is listening', 'The Relay has stopped']);
  });

  it('reads its flags from variables too, and prefers the flag', async () => {
    const env = {
      SEALSTREAM_DATABASE: ':memory:',
      SEALSTREAM_ENVELOPE_BYTES: '1KiB',
      SEALSTREAM_RETENTION: '1h',
      SEALSTREAM_RATE_LIMIT_LOOPBACK: 'false',
      SEALSTREAM_ADDRESS_REQUESTS_PER_MINUTE: '1',
    };
    const { transport } = await spawnRelay(later, ['--retention', '2h'], env);
    const [alice, bob] = [await join(transport, 'alice'), await join(transport, 'bob')];
    const sentAt = Date.now();
    const [taken, refused] = await alice.send(bob, ['x'.repeat(1024), 'x'.repeat(1025)]);
    expect(taken.expiresAt - 7_200_000).to.be.within(sentAt, Date.now());
    expect(refused).to.eql({ refused: { code: 'MESSAGE_TOO_LARGE' } });
  });

  it('serves TLS from files, and asks for a JWT', async () => {
    const [{ cert, key }, folder] = [selfSigned(), temporaryFolder(later)];
    writeFileSync(joinPath(folder, 'cert.pem'), cert);
    writeFileSync(joinPath(folder, 'key.pem'), key);
    const { url } = await spawnRelay(later, [
      ...[
        '--database',
        ':memory:',
        '--tls-cert',
        joinPath(folder, 'cert.pem'),
        '--tls-key',
        joinPath(folder, 'key.pem'),
      ],
      ...['--jwt-secret', 's'.repeat(32), '--jwt-issuer', 'backend', '--jwt-audience', 'relay'],
    ]);
    const transport = async (method, path, body) => {
      const sending = requestSecurely(url + path, { method, ca: cert, servername: 'localhost' }).end(body);
      const [response] = await once(sending, 'response');
      return { status: response.statusCode, body: await text(response) };
    };
    expect(await refusalOf(join(transport, 'alice'))).to.equal('403 ASSERTION_REFUSED');
  });

  it('gives one clear line and a non-zero exit for each mistake', async () => {
    const { port } = new URL((await serve(later)).url);
    const mistakes: [string[], RegExp][] = [
      [['--port', port], /is in use/],
      [['--prot', '1'], /Did you mean --port/],
      [['--retention', '7'], /such as 90m/],
      [['--host', '0.0.0.0'], /choose who may register/],
      [['--tls-cert', 'cert.pem'], /both --tls-cert and --tls-key/],
      [['--open-registration', '--jwt-issuer', 'backend'], /either --open-registration or/],
    ];
    for (const [args, cause] of mistakes) {
      const { code, stderr } = await spawnCli(later, ['relay', '--port', '0', '--database', ':memory:', ...args])
        .exited;
      expect(code).to.equal(1);
      expect(stderr)
        .to.match(/^sealstream: .*\n$/)
        .and.match(cause);
    }
  });
});
