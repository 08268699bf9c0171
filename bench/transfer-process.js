// One end of a transfer, or of its baseline. attachments.js calls the commands.

import { createCipheriv, createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createReadStream, createWriteStream, openAsBlob } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { createServer, request } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { filter, firstValueFrom, lastValueFrom, ReplaySubject, skip, take } from 'rxjs';
import { body, openClient } from './clients.js';
import { IDLE_MS } from './measure.js';

/** The size of a part, so that the baseline pays for no smaller reads and writes than we do. */
const highWaterMark = 512 * 1024;
const attachments$ = new ReplaySubject();
const latencies = [];
let [client, isChatting, downloads] = [undefined, false, 0];

async function seconds(work) {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

async function hashOf(path) {
  const hash = createHash('sha256');
  await pipeline(createReadStream(path), hash);
  return hash.digest('hex');
}

const commands = {
  async listenForPipe(path) {
    const server = createServer(async (incoming, response) => {
      await pipeline(incoming, createWriteStream(path, { flush: true, highWaterMark }));
      response.end();
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    return server.address().port;
  },
  pipeTo: (port, path) =>
    seconds(() => {
      const outgoing = request({ host: '127.0.0.1', port, method: 'POST' });
      const cipher = createCipheriv('aes-256-gcm', randomBytes(32), randomBytes(12));
      return Promise.all([
        once(outgoing, 'response'),
        pipeline(createReadStream(path, { highWaterMark }), cipher, outgoing),
      ]);
    }),

  async open(url, folder, account) {
    client = await openClient(url, folder, account, { sealedSender: 'disabled' });
    client.consume().subscribe(({ body, attachments }) => {
      if (attachments) attachments$.next(attachments[0]);
      else latencies.push(Number(process.hrtime.bigint() - Buffer.from(body).readBigUInt64BE()) / 1e6);
    });
  },
  upload: (path) => seconds(async () => client.send('bob', '', { attachments: [await openAsBlob(path)] })),
  async download(path) {
    const attachment = await firstValueFrom(attachments$.pipe(skip(downloads++)));
    return seconds(async () => writeFile(path, await client.attachments.download(attachment), { flush: true }));
  },
  areEqual: async (one, other) => (await hashOf(one)) === (await hashOf(other)),

  async chat() {
    for (isChatting = true; isChatting; await sleep(IDLE_MS)) {
      const stamped = Buffer.from(body);
      stamped.writeBigUInt64BE(process.hrtime.bigint());
      await client.send('bob', stamped);
    }
  },
  stopChat: () => void (isChatting = false),
  hear: async (count) =>
    void (await lastValueFrom(
      client.messages$.pipe(
        filter(({ attachments }) => !attachments),
        take(count),
      ),
    )),
  takeLatencies: () => latencies.splice(0),
};

process.on('message', async ({ name, args }) => process.send({ name, result: await commands[name](...args) }));
process.on('disconnect', () => process.exit());
