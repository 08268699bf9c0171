import { expect } from 'chai';
import { BROWSERS } from './support/browsers.js';
import { numbered, onStage, until } from './support/stage.js';

const KEY = { key: Array.from({ length: 32 }, (_, index) => index) };

/** Firefox may crash a tab whose worker ends inside a write, and then never loads it. That must lose nothing either. */
const reload = (page) => page.reload({ timeout: 10_000 }).catch(() => page.close());

for (const browser of BROWSERS) {
  describe(`a page that goes away, in ${browser}`, () => {
    const interruptions = (killBrowser) => [reload, (page) => page.close(), killBrowser];

    it(
      '[E3] loses nothing of a drain to a reload, a closed tab or a killed browser',
      onStage(browser, async ({ tab, alice, site, killBrowser }) => {
        await (await tab(KEY)).close();
        const sent = numbered(400);
        await Promise.all(sent.map((body) => alice.send('bob', body)));

        for (const interrupt of interruptions(killBrowser)) {
          const [bob, before] = [await tab(KEY), site.saved.length];
          await bob.evaluate('consume(100)');
          await until(() => site.saved.length >= before + 40);
          await interrupt(bob);
          expect(new Set(site.saved).size).to.be.below(sent.length);
        }
        const bob = await tab(KEY);
        await bob.evaluate('consume()');
        await until(() => new Set(site.saved).size === sent.length);

        // Firefox fails the handler's request as a reload begins. That message comes again, after the next one.
        expect([...new Set(site.saved)]).to.have.members(sent);
        expect([...alice.faults, ...(await bob.evaluate('faults'))]).to.eql([]);
      }),
    );

    it(
      '[E3] loses no send that was accepted, and uses no message key twice',
      onStage(browser, async ({ tab, alice, killBrowser }) => {
        const accepted: string[] = [];
        for (const [round, interrupt] of interruptions(killBrowser).entries()) {
          const [bob, burst] = [await tab(KEY), numbered(60, `${round}:`)];
          // More sends follow for as long as the page lives, so the end finds some at every stage.
          await bob.evaluate(`Promise.all(${JSON.stringify(burst)}.map((body) => client.enqueue('alice', body))).then(() => {
          void (async () => { for (let count = 0; ; count++) await client.enqueue('alice', 'extra ${round}:' + count); })();
        })`);
          accepted.push(...burst);
          await until(() => alice.bodies().includes(burst[0]));
          await interrupt(bob);
        }
        const bob = await tab(KEY);
        await bob.evaluate(`client.send('alice', 'last')`);
        await until(() => alice.bodies().includes('last'));

        expect(alice.bodies().filter((body) => !body.startsWith('extra'))).to.eql([...accepted, 'last']);
        expect(new Set(alice.bodies()).size).to.equal(alice.received.length);
        // libsignal refuses a second message under one key.
        expect(alice.faults).to.eql([]);
      }),
    );
  });
}
