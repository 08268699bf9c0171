import { once } from 'node:events';
import { createServer } from 'node:http';
import { gzipSync } from 'node:zlib';
import { expect } from 'chai';
import { build } from 'esbuild';
import { cleanUps, serve } from '../relay/support/server.js';
import { join, numbered } from '../relay/support/wire-client.js';
import { builtExample } from './built-example.js';
import { launchChromium } from './chromium.js';

const BUDGET_BYTES = 20_000;

/** Bundles against the packed package, as an app would. esbuild refuses a module of Node when it builds for browsers. */
async function bundle(contents: string, external: string[] = []) {
  const { outputFiles, metafile } = await build({
    stdin: { contents, resolveDir: await builtExample() },
    platform: 'browser',
    format: 'esm',
    bundle: true,
    minify: true,
    metafile: true,
    write: false,
    external,
  });
  const packages = Object.keys(metafile.inputs).flatMap((path) => /.*node_modules\/([^/]+)/.exec(path)?.[1] ?? []);
  return { code: outputFiles[0].text, packages: [...new Set(packages)] };
}

const allOf = (...entries: string[]) => entries.map((entry) => `export * from 'sealstream/${entry}';`).join('\n');

const DRAIN = `
  import { filter } from 'rxjs';
  import { hostedMailbox, subscribeMailbox } from 'sealstream/mailbox';

  window.drain = async ({ relayUrl, token, count, sockets }) => {
    const texts = [];
    const WebSocket = sockets ? window.WebSocket : class extends window.WebSocket {
      constructor(url, protocols) { super(url + '/blocked', protocols); } // as behind a proxy that lets no socket through
    };
    const events$ = subscribeMailbox(hostedMailbox({ relayUrl, getToken: () => token, WebSocket }), {
      onEnvelope: async ({ envelope }) => texts.push(atob(envelope)),
    });
    const vias = new Set();
    await new Promise((resolve, reject) => {
      let left = count;
      events$.pipe(filter(({ type }) => type === 'ack')).subscribe({
        next: ({ via, messageIds }) => (vias.add(via), (left -= messageIds.length) === 0 && resolve()),
        error: reject,
      });
    });
    return { texts, vias: [...vias] };
  };`;

describe('the browser entries of the packed package', () => {
  const later = cleanUps();
  before(function () {
    this.timeout(600_000);
    return builtExample();
  });

  for (const entry of ['browser', 'bridge', 'angular', 'angular/testing', 'mailbox', 'operators']) {
    it(`sealstream/${entry} pulls in no Node or native code`, async () => {
      const { code, packages } = await bundle(allOf(entry), ['rxjs', '@angular/core']);
      // The double checks a send with the client's own code, which hashes names and encodes bodies.
      const forDouble = entry === 'angular/testing' ? ['@noble', '@exodus'] : [];
      expect(['sealstream', 'io-ts', 'fp-ts', 'dequal', ...forDouble]).to.include.members(packages);
      expect(packages).to.include('sealstream');
      expect(code).not.to.match(/\bBuffer\.|\bprocess\./);
    });
  }

  it('keep the bridge and the Angular service under 20 KB gzipped', async () => {
    const { code } = await bundle(allOf('bridge', 'angular'), ['rxjs', '@angular/core']);
    const bytes = gzipSync(code).length;
    console.log(`      sealstream/bridge + sealstream/angular: ${bytes} bytes gzipped`);
    expect(bytes).to.be.below(BUDGET_BYTES);
  });

  it('keep the client under 40 KB gzipped in the page, RxJS included, and its worker under 850 KB', async () => {
    const [page, worker] = [await bundle(allOf('browser')), await bundle("import 'sealstream/worker';")];
    expect(worker.packages).to.eql(['sealstream']);
    expect(gzipSync(page.code).length).to.be.below(40_000);
    expect(gzipSync(worker.code).length).to.be.within(400_000, 850_000);
  });

  for (const via of ['socket', 'http']) {
    it(`drain a real Relay's mailbox with sealstream/mailbox in a page, over ${via}`, async () => {
      const site = createServer((_, response) => response.writeHead(200, { 'content-type': 'text/html' }).end());
      await once(site.listen(0, '127.0.0.1'), 'listening');
      later(() => site.close());
      const origin = `http://127.0.0.1:${(site.address() as any).port}`;
      const relay = await serve(later, { corsOrigins: [origin] });
      const [alice, bob] = [await join(relay.transport, 'alice'), await join(relay.transport, 'bob')];
      const sent = numbered(500);
      await alice.send(bob, sent);

      const browser = await launchChromium();
      later(() => browser.close());
      const page = await browser.newPage();
      await page.goto(origin);
      await page.evaluate((await bundle(DRAIN)).code);
      const job = { relayUrl: relay.url, token: bob.token, count: sent.length, sockets: via === 'socket' };
      const { texts, vias }: any = await page.evaluate(`drain(${JSON.stringify(job)})`);

      expect(texts).to.eql(sent);
      expect(vias).to.include(via);
      // The last acknowledgment may still be on its way.
      for (let pulls = 0; pulls < 200 && (await bob.pull()).messages.length > 0;) pulls++;
      expect((await bob.pull()).messages).to.eql([]);
    });
  }
});
