import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { launch } from 'puppeteer-core';
import { firstValueFrom } from 'rxjs';
import { body, openClient } from './clients.js';
import { outstanding } from './measure.js';
import { inFolder, withRelay } from './processes.js';

const gzipped = (path) => gzipSync(readFileSync(new URL(path, import.meta.url)));

async function startSite() {
  const files = {
    '/': gzipSync(
      '<!doctype html><link rel="icon" href="data:,"><input type="file"><script type="module" src="/page.js"></script>',
    ),
    '/page.js': gzipped('page.js'),
    '/browser-standalone.js': gzipped('../dist/browser-standalone.js'),
    '/worker.js': gzipped('../dist/worker.js'),
  };
  const server = createServer(({ url }, response) => {
    const path = url.split('?')[0];
    const type = path === '/' ? 'text/html' : 'text/javascript';
    response.writeHead(200, { 'content-type': type, 'content-encoding': 'gzip', 'cache-control': 'max-age=3600' });
    response.end(files[path]);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const sizes = { pageKb: files['/browser-standalone.js'].length / 1000, workerKb: files['/worker.js'].length / 1000 };
  return { server, sizes, origin: `http://127.0.0.1:${server.address().port}` };
}

/** Bob visits the page and meets Alice, leaves while she sends `count` messages, and comes back to drain them. */
async function visits(page, address, alice, count) {
  await page.goto(address);
  const firstVisitMs = await page.evaluate('readyMs');
  await alice.send('bob', body);
  await Promise.all([page.evaluate('drainMs(1, true)'), firstValueFrom(alice.consume())]);
  const firstTaskMs = await page.evaluate('longestTaskMs');
  await page.goto('about:blank');

  await outstanding(500, count, () => alice.send('bob', body));
  await alice.close();
  await page.goto(address);
  const laterVisitMs = await page.evaluate('readyMs');
  const perSecond = (count * 1000) / (await page.evaluate(`drainMs(${count})`));
  return {
    firstVisitMs,
    laterVisitMs,
    perSecond,
    longestTaskMs: Math.max(firstTaskMs, await page.evaluate('longestTaskMs')),
  };
}

/** Runs in a new profile on the real disk. */
const inChromium = (sealed, work) =>
  inFolder(async (folder) => {
    const browser = await launch({
      executablePath: process.env.CHROMIUM ?? '/usr/bin/chromium',
      args: ['--no-sandbox', '--disable-gpu'],
      userDataDir: join(folder, 'profile'),
      // Otherwise the body of every request is copied to this process.
      networkEnabled: false,
    });
    const { server, sizes, origin } = await startSite();
    async function onRelay(url) {
      const alice = await openClient(url, folder, 'alice', { sealedSender: sealed ? 'preferred' : 'disabled' });
      return work(await browser.newPage(), `${origin}/?relay=${url}&sealed=${sealed}`, alice);
    }
    try {
      return { ...sizes, ...(await withRelay(folder, onRelay, ['--cors-origins', origin])) };
    } finally {
      await browser.close();
      server.close();
    }
  });

export const drainInChromium = (count, sealed) => inChromium(sealed, (...given) => visits(...given, count));

/** Bob picks a file from the disk and sends it to Alice, and then downloads it into a file of the page. */
export const transferInChromium = (source) =>
  inChromium(false, async (page, address, alice) => {
    await page.goto(address);
    await page.evaluate('readyMs');
    await (await page.$('input')).uploadFile(source);
    const [upMs, { attachments }] = await Promise.all([page.evaluate('uploadMs()'), firstValueFrom(alice.consume())]);
    const downMs = await page.evaluate(`downloadMs(${JSON.stringify(attachments[0])})`);
    await alice.close();
    return { upMs, downMs, longestTaskMs: await page.evaluate('longestTaskMs') };
  });
