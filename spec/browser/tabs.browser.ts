import { expect } from 'chai';
import { build } from 'esbuild';
import { siteFiles } from './support/site.js';
import { BROWSERS } from './support/browsers.js';
import { numbered, onStage, until } from './support/stage.js';

const isConnected = (page) => page.evaluate(`states.at(-1) === 'connected'`);

for (const browser of BROWSERS) {
  describe(`tabs on one store, in ${browser}`, () => {
    it(
      '[E4] all send and watch, one consumes, and the next takes over with its commands in order',
      onStage(browser, async ({ tab, alice, site }) => {
        const [first, second, third] = [await tab(), await tab(), await tab()];
        await third.evaluate('window.watched = [], void client.messages$.subscribe(({ body }) => watched.push(body))');
        // The answer to a later command shows that the owner has the consumer.
        for (const page of [first, second]) await page.evaluate('consume(), client.groups.list()');
        await alice.send('bob', 'before');
        await until(() => third.evaluate('watched.length === 1'));
        expect([await first.evaluate('received.length'), await second.evaluate('received.length')]).to.eql([1, 0]);

        await third.evaluate(
          `window.sends = [], void (window.sending = setInterval(() => sends.push(client.send('alice', 'm' + sends.length)), 20))`,
        );
        await until(() => alice.received.length > 2);
        await first.close();
        await until(() => third.evaluate(`states.includes('reconnecting') && states.at(-1) === 'connected'`));
        const count = await third.evaluate('clearInterval(sending), Promise.all(sends).then(({ length }) => length)');
        await alice.send('bob', 'after');
        await until(async () => alice.received.length >= count && (await third.evaluate(`watched.includes('after')`)));

        expect(alice.bodies()).to.eql(numbered(count));
        expect([...new Set(site.saved)]).to.eql(['before', 'after']);
        expect([...(await second.evaluate('faults')), ...(await third.evaluate('faults'))]).to.eql([]);
        await second.evaluate('consume()');
        await until(() => second.evaluate(`faults.includes('CONSUMER_EXISTS')`));
      }),
    );

    it(
      '[E4] outlive an owner that closes its client, freezes, or loses its worker',
      onStage(browser, async ({ tab, alice, site }) => {
        const [first, second, third] = [await tab(), await tab(), await tab()];
        await third.evaluate('consume()');
        async function stillWorks(page, body: string) {
          await page.evaluate(`client.send('alice', '${body}')`);
          await alice.send('bob', body);
          await until(() => site.saved.includes(body) && alice.bodies().includes(body));
        }

        await first.evaluate('client.close()');
        await stillWorks(third, 'closed');
        await second.evaluate(`document.dispatchEvent(new Event('freeze'))`);
        await stillWorks(third, 'frozen');
        await second.evaluate(`document.dispatchEvent(new Event('resume'))`);
        await stillWorks(second, 'resumed');
        await third.evaluate('workers.at(-1).terminate()');
        await stillWorks(third, 'crashed');

        expect(alice.bodies()).to.eql(['closed', 'frozen', 'resumed', 'crashed']);
        expect([await second.evaluate('workers.length'), await third.evaluate('workers.length')]).to.eql([2, 2]);
      }),
    );

    it(
      '[E4] fail a command that cannot be repeated, and give STORE_LOCKED behind a silent owner',
      onStage(browser, async ({ tab, blankTab }) => {
        const [owner, other, silent] = [await tab(), await blankTab(), await blankTab()];
        await silent.evaluate(`void navigator.locks.request('sealstream-bob', () => new Promise(() => {}))`);
        await other.evaluate('start()');
        await owner.evaluate('workers[0].terminate()');
        await until(() => other.evaluate(`states.at(-1) === 'reconnecting'`));

        const locked = await other.evaluate(`Promise.all([failureOf(() => client.groups.list()), failureOf(start)])`);
        for (const failure of locked) expect(failure).to.include({ code: 'STORE_LOCKED', retryable: true });
        await silent.close();
        await until(() => isConnected(other));

        const outcomes = await other.evaluate(`{
        const calls = [failureOf(() => client.devices.createLinkCode()), failureOf(() => client.devices.list())];
        document.dispatchEvent(new Event('freeze'));
        document.dispatchEvent(new Event('resume'));
        Promise.all(calls);
      }`);
        expect(outcomes.map(({ code }) => code)).to.eql(['BRIDGE_INTERRUPTED', 'no failure']);
      }),
    );

    it(
      'are all signed out by deleteBrowserStore, a frozen one too',
      onStage(browser, async ({ tab }) => {
        const pages = [await tab(), await tab(), await tab()];
        await pages[2].evaluate(`document.dispatchEvent(new Event('freeze'))`);
        await pages[1].evaluate(`sealstream.deleteBrowserStore('bob')`);
        await pages[2].evaluate(`document.dispatchEvent(new Event('resume'))`);

        for (const page of pages) {
          await until(() => page.evaluate(`faults.includes('CLIENT_CLOSED') && states.at(-1) === 'stopped'`));
          expect(await page.evaluate('failureOf(() => client.groups.list())')).to.include({ code: 'CLIENT_CLOSED' });
        }
        expect(await pages[0].evaluate('storedBytes()')).to.equal('');
      }),
    );

    it(
      '[E7] let a window that reloads consume at once, over a MessagePort',
      onStage(browser, async ({ tab, alice, site }) => {
        const bridge = await build({
          entryPoints: ['src/entries/bridge.ts'],
          bundle: true,
          format: 'esm',
          write: false,
        });
        Object.assign(await siteFiles(), {
          'bridge.js': bridge.outputFiles[0].text,
          'window.html': '<!doctype html><script type="module" src="/window.js"></script>',
          'window.js': `import { connectClient } from '/bridge.js';
          const { port1, port2 } = new MessageChannel();
          opener.postMessage('connect', '*', [port2]);
          const client = await connectClient(port1);
          const save = ({ body }) => fetch('/saved', { method: 'POST', body });
          client.consume(save).subscribe({ error: ({ code }) => save({ body: code }) });
          await client.groups.list();
          await save({ body: 'consuming' });`,
        });
        const host = await tab();
        await host.evaluate(`import('/bridge.js').then(({ exposeClient }) => {
        addEventListener('message', ({ ports: [port] }) => port && exposeClient(client, port));
        window.other = open('/window.html');
      })`);
        await until(() => site.saved.length === 1);
        await host.evaluate('other.location.reload()');
        await until(() => site.saved.length >= 2);
        await alice.send('bob', 'hello');
        await until(() => site.saved.length >= 3);

        expect(site.saved).to.eql(['consuming', 'consuming', 'hello']);
        await host.evaluate('other.close()');
      }),
    );

    it(
      'reconnect at once when any of them is back online',
      onStage(browser, async ({ tab, tap }) => {
        const [, other] = [await tab(), await tab()];
        await other.evaluate(
          `void client.diagnostics$.subscribe(({ waits }) => (window.waitMs = waits.find(({ kind }) => kind === 'reconnect')?.durationMs))`,
        );
        const online = () => other.evaluate(`dispatchEvent(new Event('online'))`);
        tap.cut();
        // Each event is one more failed try, so the wait soon grows long.
        await until(async () => (await other.evaluate('window.waitMs > 20_000')) || void (await online()));
        tap.mend();

        const start = Date.now();
        await online();
        await until(() => isConnected(other));
        expect(Date.now() - start).to.be.below(15_000);
      }),
    );
  });
}
