import { expect } from 'chai';
import { BROWSERS, INSECURE_HOST, launchBrowser } from './support/browsers.js';
import { startSite, strictPolicy, siteFiles } from './support/site.js';
import { onStage, until } from './support/stage.js';

const QUOTA_KIB = 8192;

const failureOf = (page, options = {}) => page.evaluate(`failureOf(() => start(${JSON.stringify(options)}))`);

for (const browser of BROWSERS) {
  describe(`a store's key, in ${browser}`, () => {
    it(
      '[E5] hides bodies and private keys, which a store with no key shows',
      onStage(browser, async ({ tab, alice, tap }) => {
        const secrets = [/identityPrivateKey/, /an unread diagnosis/, /an unsent diagnosis/];
        async function storedBy(account: string, key?: string) {
          tap.mend();
          const page = await tab({ name: account, account, key });
          await page.evaluate('void client.diagnostics$.subscribe((latest) => (window.latest = latest))');
          await alice.send(account, 'an unread diagnosis');
          await until(() => page.evaluate('window.latest?.pendingMessages === 1'));
          expect(await page.evaluate('latest.persistentStorage === undefined')).to.equal(false);
          tap.cut();
          await page.evaluate(`client.enqueue('alice', 'an unsent diagnosis')`);
          // The worker ends with no clean-up, so its log is still there to be read.
          await page.reload();
          let stored;
          await until(async () => (stored = await page.evaluate('storedBytes().catch(() => undefined)')));
          return secrets.filter((secret) => secret.test(stored));
        }

        expect(await storedBy('bob', 'correct horse')).to.eql([]);
        expect(await storedBy('carol')).to.eql(secrets);
      }),
    );

    it(
      '[E5] must be right, with the account, whether the store is open in another tab or not',
      onStage(browser, async ({ tab, blankTab }) => {
        const key = Array(32).fill(7);
        const [owner, other] = [await tab({ key }), await blankTab()];
        const wrong = [{ key: Array(32).fill(8) }, {}, { key, account: 'carol' }];
        for (const before of [() => {}, () => owner.evaluate('client.close()')]) {
          await before();
          const codes = [];
          for (const options of wrong) codes.push((await failureOf(other, options)).code);
          expect(codes).to.eql(['STORE_KEY', 'STORE_KEY', 'STORE_ACCOUNT_MISMATCH']);
        }
        expect(await failureOf(other, { key, account: ' BOB ' })).to.eql({ code: 'no failure' });
      }),
    );
  });

  describe(`what is missing, in ${browser}`, () => {
    it(
      '[E6] is named: a secure context, a listed origin, or leave to run a worker or WebAssembly',
      onStage(browser, async ({ blankTab, site, later }) => {
        const files = await siteFiles();
        async function failureUnder(policy: string) {
          const other = await startSite((path) => files[path], policy);
          later(other.close);
          return failureOf(await blankTab(other.origin));
        }
        const insecure = await failureOf(await blankTab(site.origin.replace('127.0.0.1', INSECURE_HOST)));
        const noWorker = await failureUnder(strictPolicy().replace("worker-src 'self'", "worker-src 'none'"));
        const noWasm = await failureUnder(strictPolicy().replace(" 'wasm-unsafe-eval'", ''));

        expect([insecure.code, noWorker.code, noWasm.code]).to.eql(Array(3).fill('UNSUPPORTED'));
        expect(insecure.message).to.include('secure context');
        expect(noWorker.message).to.include('worker-src');
        expect(noWasm.message).to.include('wasm-unsafe-eval');
        expect(await failureUnder(strictPolicy())).to.include({ code: 'ORIGIN_NOT_ALLOWED' });
      }),
    );

    it(
      'is named in the cause: a Relay that is down',
      onStage(browser, async ({ blankTab, tap }) => {
        const page = await blankTab();
        tap.close();
        const { code, cause } = await failureOf(page);
        expect(code).to.equal('RELAY_UNREACHABLE');
        expect(cause).to.include(`could not connect to ${tap.url}`);
      }),
    );

    it(
      '[E6] is named: OPFS, a custom relay, or a bad option',
      onStage(browser, async ({ blankTab }) => {
        const [page, files] = [await blankTab(), await siteFiles()];
        files['no-opfs.js'] = `StorageManager.prototype.getDirectory = undefined;\n${files['worker.js']}`;
        const cases = {
          [`start({ worker: () => new Worker('/no-opfs.js', { type: 'module' }) })`]: /UNSUPPORTED.*OPFS/,
          [`start({ worker: () => new Worker('/missing.js', { type: 'module' }) })`]: /UNSUPPORTED.*its URL/,
          'start({ relay: {} })': /UNSUPPORTED.*custom `relay`/,
          'start({ worker: undefined })': /INVALID_ARGUMENT.*`worker`/,
          'start({ store: {} })': /INVALID_ARGUMENT.*browserStore/,
          'start({ key: [1, 2] })': /INVALID_ARGUMENT.*32 bytes/,
          [`start({ autoStart: 'no' })`]: /INVALID_ARGUMENT.*autoStart/,
          'start({ hooks: { onMesage() {} } })': /INVALID_ARGUMENT.*onMesage/,
          'start({ linkCode: Symbol() })': /INVALID_ARGUMENT.*plain data/,
        };
        for (const [call, expected] of Object.entries(cases)) {
          const { code, message } = await page.evaluate(`failureOf(() => ${call})`);
          expect(`${code} ${message}`).to.match(expected);
        }
      }),
    );

    it(
      '[E6] is named: room in the quota, and what was accepted before is kept',
      onStage(browser, async ({ blankTab, site, later, alice }) => {
        const limited = await launchBrowser(browser, undefined, {
          'dom.quotaManager.temporaryStorage.fixedLimit': QUOTA_KIB,
        });
        later(() => limited.close());
        const page = await blankTab(site.origin, limited);
        if (browser === 'chromium') {
          const devtools = await page.createCDPSession();
          await devtools.send('Storage.overrideQuotaForOrigin', { origin: site.origin, quotaSize: QUOTA_KIB * 1024 });
        }
        await page.evaluate(`start().then(() => client.send('alice', 'kept'))`);

        const failure = await page.evaluate(`failureOf(async () => {
        for (let count = 0; count < 200; count++) await client.enqueue('alice', 'x'.repeat(100_000));
      })`);
        expect(failure).to.include({ code: 'STORE_FAILED', retryable: true });
        expect(failure.message).to.include('quota');
        await until(() => alice.bodies().includes('kept'));
      }),
    );
  });
}
