// With SCREENSHOTS set to a folder, this also saves a picture of each screen there.
import { join } from 'node:path';
import axe from 'axe-core';
import { expect } from 'chai';
import { photoBy, type Tab } from './driver.js';
import { useExample } from './stage.js';

const DEVICES = {
  desktop: { viewport: { width: 1280, height: 760 } },
  dark: { viewport: { width: 900, height: 700 }, colorScheme: 'dark' },
  phone: { viewport: { width: 375, height: 667 }, isMobile: true, hasTouch: true },
  'small-phone': { viewport: { width: 320, height: 568 }, isMobile: true, hasTouch: true },
} as const;

/** What can be scrolled sideways or lies beyond the window's sides, and a composer that is below its bottom. */
const MISFITS = `{
  const { clientWidth, clientHeight } = document.documentElement;
  const scrolls = (element) => element.scrollWidth > element.clientWidth + 1;
  const beyond = (element) => {
    const { left, right, bottom, width } = element.getBoundingClientRect();
    return width > 0 && (left < 0 || right > clientWidth + 1 || (element.matches('textarea') && bottom > clientHeight));
  };
  const all = (selector) => [...document.querySelectorAll(selector)];
  [...all('html, dialog, .log, nav, chat-safety-number').filter(scrolls), ...all('button, input, textarea, dialog').filter(beyond)]
    .map(({ outerHTML }) => outerHTML.slice(0, 80));
}`;

describe('the example: every screen', () => {
  const stage = useExample();

  for (const [device, options] of Object.entries(DEVICES)) {
    it(`fits the window and passes the accessibility checker: ${device}`, async function () {
      this.timeout(600_000);
      const faults: string[] = [];
      async function check({ page }: Tab, screen: string) {
        if (process.env.SCREENSHOTS)
          await page.screenshot({ path: join(process.env.SCREENSHOTS, `${device}-${screen}.png`) });
        await page.evaluate(axe.source);
        const { violations }: axe.AxeResults = await page.evaluate('axe.run()');
        const failed = violations.flatMap(({ id, nodes }) => nodes.map(({ target }) => `${id} at ${target}`));
        faults.push(...[...failed, ...(await page.evaluate<string[]>(MISFITS))].map((fault) => `${screen}: ${fault}`));
      }
      const alice = await stage.visitor({ ...options, reducedMotion: 'reduce' });
      const toList = async () => 'isMobile' in options && alice.click('Back');
      const say = (text: string) => alice.field.fill(text).then(() => alice.click('Send'));
      async function checkDialog(screen: string, text: string | RegExp) {
        await alice.shows(text);
        await check(alice, screen);
        await alice.closeDialog();
      }

      await alice.click('I have an account on another device');
      await check(alice, 'link');
      await alice.click('Make a new account instead');
      await check(alice, 'sign-in');
      await alice.signIn('alice');
      await check(alice, 'empty');

      const bob = await stage.peer('bob');
      const longName = await stage.peer('wolfeschlegelsteinhausenbergerdorff'.repeat(3));
      const { groupId } = await bob.groups.create({
        title: 'Weekend hike',
        members: [longName.account],
        admins: ['alice'],
      });
      await bob.send({ groupId }, `https://example.com/${'long'.repeat(30)}`);
      const photo = new File([await photoBy(alice)], `${'the hut '.repeat(10)}.png`, { type: 'image/png' });
      const { id } = await bob.send('alice', 'Found it', { attachments: [photo] });
      await bob.send('alice', 'שלום, מה שלומך?', { replyTo: id });
      await toList();
      await alice.unread('bob', 2);
      await check(alice, 'list');

      await alice.open('bob');
      await say('Wonderful');
      await alice.on('Found it', '❤️');
      await alice.on('Found it', 'Reply');
      await alice.attach('a file with quite a long name.pdf', 'application/pdf', Buffer.from('x'));
      await alice.page.getByLabel('Disappearing messages').selectOption('1 day');
      await alice.field.fill('One\nTwo\nThree');
      await alice.message('Wonderful').getByRole('button', { name: 'Message actions' }).click();
      await alice.shows('bob: delivered');
      await check(alice, 'conversation');
      await alice.click('Details');
      await checkDialog('contact', 'If they see the same digits');

      await toList();
      await alice.open('Weekend hike');
      await alice.sees('example.com');
      await check(alice, 'group');
      await alice.click('Details');
      await checkDialog('members', 'New member');

      await toList();
      await alice.click('New conversation');
      await alice.fill('Their name', 'nobody');
      await alice.click('Start conversation');
      await checkDialog('new', 'Nobody has the name');
      await alice.openAccount();
      await alice.click('Link a device');
      await checkDialog('account', 'It works once');
      if (device !== 'desktop') await alice.click('Pipeline').then(() => checkDialog('pipeline', 'Queue depth'));
      await alice.page.getByRole('searchbox').fill('found');
      await alice.page.getByRole('navigation', { name: 'Search results' }).getByText('Found it').waitFor();
      await check(alice, 'search');
      await alice.page.getByRole('searchbox').fill('');

      await alice.open('echo');
      await say('/reinstall');
      await alice.shows('has changed');
      await check(alice, 'changed-identity');
      await alice.click('Review');
      await checkDialog('review', 'Compare these digits');
      expect(faults).to.eql([]);
    });
  }
});
