import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect } from 'chai';
import { builtExample } from '../built-example.js';
import { takePort } from './server.js';
import { numbered, timelineOnce, useExample } from './stage.js';

describe('the example: outages and tabs', () => {
  const stage = useExample();

  it('keeps the order of what is written offline, and what is read offline, and then drops its alerts', async () => {
    const [alice, bob] = [await stage.person('alice'), await stage.person('bob')];
    await bob.start('alice');
    await bob.say('Before');
    await alice.unread('bob', 1);
    await stage.server.stop('SIGKILL');
    await alice.shows('You are offline');

    await alice.open('bob');
    await alice.unread('bob', 0);
    for (const text of numbered(4)) await alice.say(text);
    await alice.sees('Number 4.', 'pending');
    await alice.openAccount();
    await alice.click('Link a device');
    await alice.shows('The server cannot be reached');

    await stage.server.start();
    await Promise.all([alice.comeOnline(), bob.comeOnline()]);
    await bob.sees('Number 4.');
    await bob.sees('Before', 'read');
    for (const tab of [alice, bob]) expect(await tab.texts()).to.eql(['Before', ...numbered(4)]);
    expect(await alice.page.locator('.notice, .problem').allTextContents()).to.eql([]);
  });

  it('shows the same state in two tabs, and goes on in the second when the first closes', async () => {
    const [first, bob] = [await stage.person('alice'), await stage.peer('bob')];
    await first.flipReceiving();
    await first.shows('Receiving is paused');
    await bob.send('alice', 'Waiting');
    await first.click('Resume');
    await first.unread('bob', 1);

    const second = await stage.secondTab(first);
    await second.flipReceiving();
    for (const tab of [first, second]) await tab.page.getByRole('switch', { checked: false }).waitFor();
    await first.flipReceiving();
    for (const tab of [first, second]) await tab.page.getByRole('switch', { checked: true }).waitFor();

    await second.open('bob');
    await first.unread('bob', 0);
    expect(await first.page.title()).not.to.equal(await second.page.title());
    await first.page.close();
    await second.say('Still here');
    await timelineOnce(bob, 'alice', (entries) => entries.at(-1)?.body === 'Still here');
  });

  it('loses and repeats nothing when it is reloaded in a burst of 500', async () => {
    const alice = await stage.person('alice');
    await alice.click('Ask for 500 messages');
    await alice.sees('of 500');
    await alice.page.reload();
    await alice.sees('Message 500 of 500');
    await alice.fill('Search', 'burst');
    await alice.listed('echo').getByText('/burst').click();
    await alice.sees('/burst');
    expect(await alice.texts()).to.eql([
      '/burst',
      ...Array.from({ length: 500 }, (_, index) => `Message ${index + 1} of 500`),
    ]);
  });

  it('says that it is opening while its server does not answer, and then opens by itself', async () => {
    const alice = await stage.person('alice');
    await alice.page.route('**/config.json', (route) => route.abort());
    await Promise.all([alice.page.waitForEvent('requestfailed'), alice.page.reload()]);
    await alice.shows('Opening your messages');
    await alice.page.unrouteAll();
    await alice.connection('connected');
  });

  for (const variable of ['PORT', 'RELAY_PORT']) {
    it(`says that ${variable} is taken, before it installs or builds anything`, async () => {
      const [taken, free] = [await takePort(), await takePort()];
      await free.release();
      const env = { ...process.env, PORT: free.port, RELAY_PORT: free.port, [variable]: taken.port };
      const failure = await promisify(execFile)('npm', ['start', '--silent'], { cwd: await builtExample(), env }).catch(
        (error) => error,
      );
      await taken.release();
      expect(failure).to.include({
        code: 1,
        stdout: '',
        stderr: `The example cannot start. Port ${taken.port} is taken. Stop the program that has it, or set ${variable} to another port.\n`,
      });
    });
  }
});
