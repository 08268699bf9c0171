import { once } from 'node:events';
import {
  appendFileSync,
  existsSync,
  openAsBlob,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { expect } from 'chai';
import { firstValueFrom } from 'rxjs';
import { createClient, memoryStore, sqliteStore } from 'sealstream';
import { startRelay } from 'sealstream/relay';
import { isWhole, MIB, noise, withFile } from '../client/attachments/support.js';
import { codeOf, failureOf } from '../client/groups/support.js';
import { startNginx } from '../relay/support/nginx.js';
import { cleanUps, quiet, serve, temporaryFolder } from '../relay/support/server.js';

describe('attachments on real disks and sockets', () => {
  const later = cleanUps();
  let folder;
  beforeEach(() => (folder = temporaryFolder(later)));

  async function open(relayUrl, account, store = memoryStore()) {
    const client = await createClient({ relayUrl, account, store, logger: quiet });
    later(client.close);
    return client;
  }
  const next = async (client) => (await firstValueFrom<any>(client.consume())).attachments[0];

  it('[D2] keeps a file encrypted beside the store, and then beside the Relay, through restarts of both', async () => {
    const [database, path, source] = ['relay.db', 'alice.db', 'photo'].map((name) => join(folder, name));
    const first = await serve(later, { database });
    const port = Number(new URL(first.url).port);
    const [alice, bob] = [await open(first.url, 'alice', sqliteStore(path)), await open(first.url, 'bob')];
    await first.close();
    expect([existsSync(`${path}-attachments`), existsSync(`${database}-attachments`)]).to.eql([false, false]);

    writeFileSync(source, noise(17 * MIB));
    await alice.enqueue('bob', 'look', { attachments: [await openAsBlob(source)] });
    await alice.close();
    rmSync(source);
    const [id] = readdirSync(`${path}-attachments`);
    const kept = join(`${path}-attachments`, id);
    expect([readFileSync(kept).includes(noise(32)), statSync(kept).mode & 0o777]).to.eql([false, 0o600]);

    const second = await serve(later, { database, port });
    await open(first.url, 'alice', sqliteStore(path));
    const attachment = await next(bob);
    await second.close();
    await serve(later, { database, port });
    expect(await isWhole(bob, attachment)).to.equal(true);
    expect([readdirSync(`${database}-attachments`), readdirSync(`${path}-attachments`)]).to.eql([[id], []]);
  });

  it('refuses a file that changes or vanishes while it is read', async () => {
    const alice = await open((await serve(later)).url, 'alice', sqliteStore(join(folder, 'alice.db')));
    const source = join(folder, 'log');
    for (const harm of [() => appendFileSync(source, 'more'), () => rmSync(source)]) {
      writeFileSync(source, noise(3 * MIB));
      const blob = await openAsBlob(source);
      const slice = blob.slice.bind(blob);
      let reads = 0;
      blob.slice = (...range) => (++reads === 6 && harm(), slice(...range));
      expect(await codeOf(alice.enqueue('alice', '', { attachments: [blob] }))).to.equal('ATTACHMENT_UNREADABLE');
      expect(readdirSync(join(folder, 'alice.db-attachments'))).to.eql([]);
    }
  });

  it("passes nginx's default limit, and goes on once the Relay's folder can be written", async () => {
    const directory = join(folder, 'files');
    writeFileSync(directory, 'in the way');
    const relay = await serve(later, { attachments: { directory } });
    const proxy = await startNginx(
      later,
      (port) => `server { listen 127.0.0.1:${port}; location / { proxy_pass ${relay.url}; } }`,
    );
    const [alice, bob] = [await open(proxy, 'alice'), await open(relay.url, 'bob')];
    expect(await failureOf(alice.send('bob', '', withFile(17 * MIB)))).to.include({
      code: 'RELAY_UNAVAILABLE',
      pending: true,
    });
    rmSync(directory);
    expect(await isWhole(alice, await next(bob))).to.equal(true);
  });

  it('[D6] serves a part as opaque bytes, one at a time on a connection, and counts them', async () => {
    const { url } = await serve(later);
    const [alice, bob] = [await open(url, 'alice'), await open(url, 'bob')];
    await alice.send('bob', '', withFile(1));
    const body = JSON.stringify({ attachmentId: (await next(bob)).id, index: 0 });
    const response = await fetch(`${url}/v1/attachments/download`, {
      method: 'POST',
      body,
      headers: { accept: 'text/html' },
    });
    expect(Object.fromEntries(response.headers)).to.include({
      'content-type': 'application/octet-stream',
      'content-disposition': 'attachment',
      'x-content-type-options': 'nosniff',
      'content-length': '1040',
    });
    expect(await (await fetch(`${url}/metrics`)).text())
      .to.include('attachments_stored_total 1\n')
      .and.include('uploaded_bytes_total 1088\n')
      .and.include('downloaded_bytes_total 1040\n');

    const socket = connect(Number(new URL(url).port), '127.0.0.1');
    later(() => socket.destroy());
    socket.write(
      `POST /v1/attachments/download HTTP/1.1\r\nhost: 127.0.0.1\r\ncontent-length: ${body.length}\r\n\r\n${body}`.repeat(
        2,
      ),
    );
    let answers = '';
    socket.on('data', (data) => (answers += data));
    while (answers.split('HTTP/1.1 ').length < 3) await once(socket, 'data');
    expect(answers.match(/(?<=HTTP\/1.1 )\d+/g)).to.eql(['200', '503']);
  });

  it('refuses storage options that cannot work', async () => {
    const s3 = { url: 'http://127.0.0.1:1/files', accessKeyId: 'a', secretAccessKey: 'b' };
    for (const options of [
      ...[
        'files',
        {},
        { directory: '' },
        { directory: 'files', s3 },
        { s3: { ...s3, url: 's3://files' } },
        { s3: { url: s3.url } },
      ].map((attachments) => ({ attachments })),
      { limits: { attachmentBytes: 2 ** 32 + 1 } },
    ])
      expect(await codeOf(startRelay({ port: 0, database: ':memory:', ...options } as any))).to.equal(
        'INVALID_ARGUMENT',
      );
  });
});
