import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import { seededRandom } from '../../src/testing/random.js';
import { BROWSERS } from './support/browsers.js';
import { numbered, onStage, until } from './support/stage.js';

const KILLS = Number(process.env.BROWSER_KILLS ?? 2);
const KEY = { key: Array.from({ length: 32 }, (_, index) => index), history: true };
const BURST = 40;
const LATEST_KILL_MS = 1500;

/** Saves what comes on the site, and sends for as long as the page lives, telling the site of each send that is stored. */
const WORK = (round: number) => `(async () => {
  const save = (body) => fetch('/saved', { method: 'POST', body });
  await start({ ...${JSON.stringify(KEY)}, hooks: { onMessageDecrypted: ({ body }) => save(body) } });
  client.faults$.subscribe(({ code }) => save('fault ' + code));
  void (async () => {
    for (let count = 0; ${round < KILLS}; count++) {
      const body = 'out ${round}:' + count;
      await client[count % 2 ? 'send' : 'enqueue']('alice', body);
      await save(body);
    }
  })();
})()`;

for (const browser of BROWSERS) {
  describe(`a browser that is killed at random moments, in ${browser}`, () => {
    it(`[E3] loses nothing either way to ${KILLS} kills, and keeps each message once`, function () {
      return onStage(browser, async ({ blankTab, tab, alice, site, killBrowser }) => {
        this.timeout(600_000 + KILLS * 60_000);
        const random = seededRandom(1, 'kills');
        const saved = (start: string) => site.saved.filter((body) => body.startsWith(start));
        const sent: string[] = [];
        await (await tab(KEY)).close();

        for (let round = 0; round < KILLS; round++) {
          const burst = numbered(BURST, `in ${round}:`);
          sent.push(...burst);
          await Promise.all(burst.map((body) => alice.send('bob', body)));
          const started = (await blankTab()).evaluate(WORK(round));
          // Every fifth kill falls while the store is being opened.
          await (round % 5 === 4 ? void started.catch(() => undefined) : started);
          await sleep(random() * LATEST_KILL_MS);
          await killBrowser();
        }
        const bob = await blankTab();
        await bob.evaluate(WORK(KILLS));
        await bob.evaluate(`client.send('alice', 'last')`);
        // On a busy machine most of the messages are still waiting, so the deadline is for each, and not for all.
        for (const body of sent) await until(() => site.saved.includes(body));
        await until(() => alice.bodies().includes('last'));

        const shown: string[] = await bob.evaluate(`new Promise((resolve) =>
          client.conversations.timeline('alice', { limit: 10_000 }).subscribe((all) => resolve(all.map(({ body }) => body))))`);
        const shownOf = (start: string) => shown.filter((body) => body.startsWith(start));
        expect([...new Set(saved('in '))]).to.eql(sent);
        expect(shownOf('in ')).to.eql(sent);
        expect(alice.bodies()).to.eql([...shownOf('out '), 'last']);
        expect(alice.bodies()).to.include.members(saved('out '));
        // libsignal refuses a second message under one key.
        expect([...alice.faults, ...saved('fault ')]).to.eql([]);
        console.log(
          `${sent.length} in, ${saved('in ').length - sent.length} of them again; ${shownOf('out ').length} out`,
        );
      }).call(this);
    });
  });
}
