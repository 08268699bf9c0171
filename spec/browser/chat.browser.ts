import { get } from 'node:http';
import { expect } from 'chai';
import { builtExample } from './built-example.js';
import { openChat, startHost } from './chat-driver.js';
import { launchChromium } from './chromium.js';

describe('the example chat in Chromium', () => {
  let browser, context, host, alice, bob;

  before(async function () {
    this.timeout(600_000);
    await builtExample();
    browser = await launchChromium();
  });
  after(() => browser?.close());

  beforeEach(async () => {
    host = await startHost();
    context = await browser.newContext();
    // A reconnect may be 30 s away.
    context.setDefaultTimeout(60_000);
    [alice, bob] = [await openChat(context, host.origin, 'alice'), await openChat(context, host.origin, 'bob')];
  });
  afterEach(async () => {
    await context?.close();
    expect(await host.stop(), "the host's exit code").to.equal(0);
  });

  it('lets two people talk, with typing and marks, and keeps the history through a reload', async () => {
    await bob.open('echo');
    await alice.say('Hello, Bob');
    await alice.sees('Hello, Bob', 'delivered');
    await bob.open('alice');
    await alice.sees('Hello, Bob', 'read');
    await bob.type('Hel');
    await alice.page.getByText('Bob is typing').waitFor();
    await bob.say('Hello, Alice');
    await alice.sees('Hello, Alice');

    await alice.page.reload();
    await alice.sees('Hello, Bob', 'read');
    expect(await alice.texts()).to.eql(['Hello, Bob', 'Hello, Alice']);
    expect([...alice.errors, ...bob.errors]).to.eql([]);
  });

  it('carries a group, and shows markup as text', async () => {
    const markup = '<img src=x onerror=alert(1)> {{ 1 + 1 }}';
    for (const person of [alice, bob]) await person.open('Weekend hike');
    await bob.say(markup);
    await alice.sees(markup);
    expect(await alice.texts()).to.eql([markup]);
    expect(await alice.page.getByRole('log').locator('img').count()).to.equal(0);
  });

  it('works by keyboard alone, and shows both sides one safety number', async () => {
    const press = async ({ page }, role: string, name: string, key: string) => {
      const isFocused = () => page.getByRole(role, { name }).evaluate((element) => element.matches(':focus'));
      for (let tabs = 0; tabs < 20 && !(await isFocused()); tabs++) await page.keyboard.press('Tab');
      await page.keyboard.press(key);
    };
    await press(alice, 'textbox', 'Message', 'k');
    await alice.page.keyboard.press('Enter');
    await bob.sees('k');

    const numbers: string[] = [];
    for (const person of [alice, bob]) {
      await press(person, 'button', 'Safety number', 'Enter');
      await person.page.getByRole('dialog').waitFor();
      numbers.push(await person.page.locator('.digits:has(span)').textContent());
      await person.page.keyboard.press('Escape');
    }
    expect(numbers[0]).to.match(/^\d{60}$/);
    expect(numbers[1]).to.equal(numbers[0]);

    await press(alice, 'button', 'Weekend hike', 'Enter');
    await alice.page.getByRole('heading', { name: 'Weekend hike' }).waitFor();
    await press(alice, 'switch', 'Network', 'Space');
    await alice.connection('reconnecting');
  });

  it('shows the wait while the network is cut, and catches up both ways', async () => {
    await alice.flipNetwork();
    await alice.connection('reconnecting');
    await alice.page.locator('.waits').getByText('Reconnect').waitFor();
    await alice.say('From the tunnel');
    await bob.say('Where are you?');
    await Promise.all([alice.sees('From the tunnel', 'pending'), bob.sees('Where are you?', 'sent')]);
    expect([await alice.texts(), await bob.texts()]).to.eql([['From the tunnel'], ['Where are you?']]);

    await alice.flipNetwork();
    await Promise.all([alice.sees('From the tunnel', 'read'), bob.sees('Where are you?', 'read')]);
  });

  it('loses and repeats nothing when it is reloaded twice in a backlog of 500', async () => {
    await bob.open('echo');
    await bob.flipNetwork();
    await bob.connection('reconnecting');
    await bob.askForBurst();

    // The page reloads itself, since by the time a driver had reacted the backlog could be gone.
    const counts: number[] = [];
    await bob.page.exposeFunction('reloadingAt', (count: number) => counts.push(count));
    const reloadMidway = `new MutationObserver(() => {
      const count = document.querySelectorAll('.log p').length;
      const reloads = Number(sessionStorage.reloads ?? 0);
      if (window.leaving || reloads === 2 || count < 100 + 200 * reloads) return;
      window.leaving = sessionStorage.reloads = reloads + 1;
      reloadingAt(count);
      location.reload();
    }).observe(document, { childList: true, subtree: true })`;
    await bob.page.addInitScript(reloadMidway);
    await bob.page.evaluate(reloadMidway);
    await bob.flipNetwork();

    await bob.sees('Message 500 of 500');
    expect(await bob.texts()).to.eql(Array.from({ length: 500 }, (_, index) => `Message ${index + 1} of 500`));
    expect(counts).to.have.length(2);
    expect(Math.max(...counts)).to.be.below(500);
  });

  it('shows a message in two tabs, and goes on in the second when the first closes', async () => {
    const second = await openChat(context, host.origin, 'bob');
    await alice.say('One');
    await Promise.all([bob.sees('One'), second.sees('One')]);
    await bob.page.close();
    await alice.say('Two');
    await second.sees('Two');
    expect(await second.texts()).to.eql(['One', 'Two']);
  });

  it('reconnects by itself to a host that was killed', async () => {
    await host.stop('SIGKILL');
    await alice.connection('reconnecting');
    await alice.say('Still there?');
    host = await startHost(host.settings);
    await bob.sees('Still there?');
    await alice.sees('Still there?', 'read');
  });

  it('keeps the secret and the bridge from other origins', async () => {
    const session = `${host.origin}/api/alice/session`;
    const post = (headers: object) => fetch(session, { method: 'POST', headers: { ...headers } });
    const { url } = await (await post({ origin: host.origin })).json();
    const rebound = { headers: { host: `rebound.example:${host.settings.PORT}` } };
    const statuses = [
      (await post({})).status,
      (await post({ origin: 'http://localhost:1' })).status,
      (await fetch(session, { headers: { origin: host.origin } })).status,
      await new Promise((resolve) => get(host.origin, rebound, (response) => resolve(response.resume().statusCode))),
    ];
    expect(statuses).to.eql([403, 403, 403, 403]);

    const protocols = ['sealstream.bridge', `sealstream.challenge.${'0'.repeat(64)}`];
    const knock = `new Promise((resolve) => {
      const socket = new WebSocket(...${JSON.stringify([url, protocols])});
      socket.onopen = socket.onerror = ({ type }) => resolve(type);
    })`;
    const stranger = await context.newPage();
    const strangers = await startHost();
    await stranger.goto(strangers.origin).finally(strangers.stop);
    expect([await alice.page.evaluate(knock), await stranger.evaluate(knock)]).to.eql(['open', 'error']);
  });
});
