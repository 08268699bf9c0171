import { expect } from 'chai';
import { numbered, sendAll, timelineOnce, useExample } from './stage.js';

describe('the example: reading', () => {
  const stage = useExample();
  let alice, bob;

  beforeEach(async () => {
    [alice, bob] = [await stage.person('alice'), await stage.peer('bob')];
  });
  const topOf = async (text: string) => (await alice.message(text).boundingBox()).y;
  /** Resolves when the message is within the log's frame. */
  const inView = (text: string) =>
    alice
      .message(text)
      .evaluate(
        (element) =>
          new Promise((resolve) =>
            new IntersectionObserver((seen) => seen.some((s) => s.isIntersecting) && resolve(true)).observe(element),
          ),
      );

  it('opens at the first unread message, and marks none as read until the end is in view', async () => {
    await sendAll(bob, 'alice', numbered(70));
    await alice.unread('bob', 70);
    await alice.open('bob');
    await inView('Number 1.');
    await alice.button('70 unread').waitFor();
    await alice.page.reload();
    await inView('Number 1.');

    const top = await topOf('Number 3.');
    await sendAll(bob, 'alice', numbered(60, 'Later'));
    await alice.sees('Later 60.');
    await alice.unread('bob', 130);
    expect(await topOf('Number 3.'), 'what is being read stays in place').to.be.closeTo(top, 2);

    await alice.click('130 unread');
    await alice.unread('bob', 0);
    await timelineOnce(bob, 'alice', (entries) => entries.every(({ state }) => state === 'read'));
  });

  it('keeps the oldest message that is loaded in place while new ones arrive', async () => {
    await alice.start('bob');
    await sendAll(bob, 'alice', numbered(60));
    await alice.sees('Number 60.');
    await alice.unread('bob', 0);
    await alice.page.reload();
    await alice.message('Number 11.').scrollIntoViewIfNeeded();
    await alice.button('Latest').waitFor();

    const top = await topOf('Number 11.');
    await sendAll(bob, 'alice', numbered(12, 'Later'));
    await alice.sees('Later 12.');
    expect(await topOf('Number 11.')).to.be.closeTo(top, 2);
  });

  it('shows a message that is sent while scrolled up', async () => {
    await sendAll(bob, 'alice', numbered(30));
    await alice.unread('bob', 30);
    await alice.open('bob');
    await alice.button('30 unread').waitFor();
    await alice.say('Mine');
    await inView('Mine');
    await alice.unread('bob', 0);
  });

  it('marks nothing as read while the tab is hidden or a dialog covers the conversation', async () => {
    const setHidden = (value: boolean) =>
      alice.page.evaluate(`Object.defineProperty(document, 'hidden', { value: ${value}, configurable: true });
        document.dispatchEvent(new Event('visibilitychange'))`);
    const staysUnread = async (text: string) => {
      await bob.send('alice', `${text} 1`);
      await alice.sees(`${text} 1`);
      await bob.send('alice', `${text} 2`);
      await alice.unread('bob', 2);
    };
    await alice.start('bob');
    await setHidden(true);
    await staysUnread('Hidden');
    await setHidden(false);
    await alice.unread('bob', 0);

    await alice.click('Details');
    await sendAll(bob, 'alice', numbered(60));
    await alice.sees('Number 60.');
    await alice.unread('bob', 60);
    await alice.closeDialog();
    await alice.button('60 unread').waitFor();
    await inView('Number 1.');
  });

  it('pages back, gives the date, and jumps to a search result or a quoted message that was not loaded', async () => {
    const [first] = await sendAll(bob, 'alice', ['The Café is open', ...numbered(220)]);
    await bob.send('alice', 'About that', { replyTo: first.id });
    await alice.unread('bob', 222);
    await alice.open('bob');
    await alice.click('222 unread');
    await alice.unread('bob', 0);

    await alice.page.reload();
    await alice.sees('About that');
    expect(await alice.texts()).to.have.length(50);
    await alice.shows(/^\s*\w+day, \d+ \w+ 20\d\d\s*$/);
    await alice.click('Show earlier messages');
    await alice.sees('Number 122.');
    await alice.click(/An earlier message/);
    await inView('The Café is open');

    await alice.open('echo');
    await alice.fill('Search', 'nothing like it');
    await alice.shows('No message has these words.');
    await alice.page.getByRole('searchbox').fill('number');
    await alice.click('Show more results');
    await alice.listed('bob').nth(99).waitFor();
    await alice.page.getByRole('searchbox').fill('CAFE');
    await alice.listed('bob').getByText('Café').click();
    await inView('The Café is open');
    await alice.on('The Café is open', 'Remove here');
    await alice.button(/A message that is gone/).waitFor();
  });
});
