import { once } from 'node:events';
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { expect } from 'chai';
import type { Browser } from 'puppeteer-core';
import { firstValueFrom } from 'rxjs';
import { createClient, memoryStore } from 'sealstream';
import { startRelay } from 'sealstream/relay';
import { BROWSERS, launchBrowser } from '../browser/support/browsers.js';
import { startSite, strictPolicy } from '../browser/support/site.js';
import { until } from '../browser/support/stage.js';
import { cleanUps } from '../relay/support/server.js';
import { ANGULAR_CLI, INSTALL, manifest, packedInto, run, scratchFolder, start } from './support.js';

const PAGE_DEADLINE_MS = 180_000;
const headers = { 'content-security-policy': strictPolicy() };

describe('the packed package, in a page under the strict policy', function () {
  this.timeout(900_000);
  const later = cleanUps();
  const folder = scratchFolder();
  const tarball = join(folder, `${manifest.name}-${manifest.version}.tgz`);
  const browsers: Browser[] = [];

  before(async () => {
    await packedInto(folder);
    for (const name of BROWSERS) browsers.push(await launchBrowser(name));
  });
  after(() => Promise.all(browsers.map((browser) => browser.close())));

  /** In each browser, the page registers with a new Relay, and answers a Node client. */
  async function expectAnswersAt(origin: string) {
    for (const browser of browsers) {
      const relay = await startRelay({ port: 0, database: ':memory:', corsOrigins: [origin] });
      later(() => relay.close());
      const alice = await createClient({ relayUrl: relay.url, account: 'alice', store: memoryStore() });
      later(() => alice.close());
      const page = await browser.newPage();

      await page.goto(`${origin}/?relay=${relay.url}`, { timeout: PAGE_DEADLINE_MS });
      // A development server may reload the page once it has bundled the dependencies.
      const text = () => page.evaluate('document.body.innerText').catch(() => '');
      await until(async () => (await text()) === 'Signed in as bob');

      await alice.send('bob', 'Hello');
      expect((await firstValueFrom(alice.consume())).body).to.equal('Hello, from a page');
      await page.close();
    }
  }

  async function hosted(root: string) {
    const site = await startSite((path) => (existsSync(join(root, path)) ? readFileSync(join(root, path)) : undefined));
    later(site.close);
    return site.origin;
  }

  function devServer(project: string, tool: string, ...args: string[]): Promise<string> {
    const server = start(project, join(project, 'node_modules/.bin', tool), ...args, '--host', '127.0.0.1');
    const exited = once(server, 'exit');
    later(() => (server.kill(), exited));
    let output = '';
    return new Promise((resolve, reject) => {
      void exited.then(() => reject(new Error(`${tool} ended:\n${output}`)));
      for (const stream of [server.stdout, server.stderr]) {
        stream.on('data', (text) => {
          const url = /Local:\s+(http:\S+)\//.exec((output += stripVTControlCharacters(String(text))));
          if (url) resolve(url[1]);
        });
      }
    });
  }

  describe('of Vite', () => {
    const project = join(folder, 'vite');
    before(async () => {
      cpSync('spec/package/recipes/vite', project, { recursive: true });
      writeFileSync(join(project, 'package.json'), '{ "type": "module", "private": true }');
      writeFileSync(join(project, 'vite.config.js'), `export default ${JSON.stringify({ server: { headers } })}`);
      await run(project, 'npm', ...INSTALL, 'vite@8', tarball);
    });

    it('works in development', async () => expectAnswersAt(await devServer(project, 'vite', '--port', '0')));

    it('works when built', async () => {
      await run(project, 'node_modules/.bin/vite', 'build');
      await expectAnswersAt(await hosted(join(project, 'dist')));
    });

    it('works with no bundler, as a module script', async () => {
      const site = join(folder, 'plain');
      mkdirSync(site);
      for (const file of ['browser-standalone.js', 'worker.js']) {
        cpSync(join(project, 'node_modules/sealstream/dist', file), join(site, file));
      }
      const script = readFileSync(join(project, 'main.ts'), 'utf8')
        .replace('sealstream/browser', '/browser-standalone.js')
        .replace('./sealstream.worker', '/worker.js')
        .replace(')!', ')');
      writeFileSync(join(site, 'main.js'), script);
      writeFileSync(join(site, 'index.html'), '<!doctype html><body><script type="module" src="/main.js"></script>');
      await expectAnswersAt(await hosted(site));
    });

    it('can be imported on a server, where only createClient fails', async () => {
      const script = `import { browserStore, createClient } from 'sealstream/browser';
        await createClient({ store: browserStore('bob') }).catch(({ code }) => console.log(code));`;
      expect(await run(project, 'node', '--input-type=module', '--eval', script)).to.equal('UNSUPPORTED\n');
    });
  });

  describe('of the Angular CLI, with server rendering', () => {
    const project = join(folder, 'app');
    before(async () => {
      const flags = ['--defaults', '--minimal', '--ssr', '--routing=false', '--skip-git', '--skip-install'];
      await run(folder, 'npx', '--yes', ANGULAR_CLI, 'new', 'app', ...flags);
      cpSync('spec/package/recipes/angular', project, { recursive: true });
      const settings = JSON.parse(readFileSync(join(project, 'angular.json'), 'utf8'));
      settings.projects.app.architect.serve.options = { headers };
      writeFileSync(join(project, 'angular.json'), JSON.stringify(settings));
      await run(project, 'npm', ...INSTALL, tarball);
    });

    it('works in development', async () => expectAnswersAt(await devServer(project, 'ng', 'serve', '--port', '0')));

    it('works when built, and is rendered ahead with no client', async () => {
      await run(project, 'node_modules/.bin/ng', 'build');
      expect(readFileSync(join(project, 'dist/app/browser/index.html'), 'utf8')).to.include('Signing in');
      await expectAnswersAt(await hosted(join(project, 'dist/app/browser')));
    });
  });
});
