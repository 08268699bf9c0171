import { randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { expect } from 'chai';
import { photoBy } from './driver.js';
import { timelineOnce, useExample } from './stage.js';

describe('the example: messages', () => {
  const stage = useExample();

  it('lets a visitor pick a name and talk to the bot, by keyboard alone, and keeps it through a reload', async () => {
    const tab = await stage.visitor();
    await tab.page.locator('input:focus').waitFor();
    await tab.page.keyboard.type(' Alice \n');
    await tab.page.locator('textarea:focus').waitFor();
    await tab.page.keyboard.type('Hello\n');
    await tab.sees('You said: Hello');

    await tab.page.reload();
    await tab.sees('Hello', 'read');
    expect(await tab.texts()).to.eql(['Hello', 'You said: Hello']);
    expect(await tab.page.title()).to.equal('echo · Sealstream as alice');
  });

  it('lets two browsers talk, with marks, typing and presence', async () => {
    const [alice, bob] = [await stage.person('alice'), await stage.person('bob')];
    await alice.start('BOB');
    await alice.say('Hello, Bob');
    await alice.sees('Hello, Bob', 'delivered');
    await bob.unread('alice', 1);
    expect(await bob.page.title()).to.equal('(1) echo · Sealstream as bob');

    await bob.open('alice');
    await alice.sees('Hello, Bob', 'read');
    await bob.field.fill('Hel');
    await alice.shows('bob is typing');
    await bob.say('Hello, Alice');
    await alice.sees('Hello, Alice');
    await alice.shows('Online');
    await bob.page.close();
    await alice.shows(/^Last seen/);
  });

  it('replies, reacts, edits and deletes, on both sides', async () => {
    const [alice, bob] = [await stage.person('alice'), await stage.person('bob')];
    await alice.start('bob');
    await alice.say('When?');
    await bob.open('alice');
    await bob.on('When?', 'Reply');
    await bob.say('At five');
    await alice.message('At five').getByRole('button', { name: 'In reply to: When?' }).waitFor();

    await alice.on('At five', '👍');
    await bob.shows('👍 1');
    await alice.on('At five', '👍');
    await bob.hides('👍 1');

    await bob.field.fill('A draft');
    await bob.on('At five', 'Edit');
    await bob.say('At six');
    await alice.message('At six').getByText('edited').waitFor();
    expect(await bob.field.inputValue()).to.equal('A draft');

    await bob.on('At six', 'Delete for everybody');
    await alice.sees('This message was deleted');
    await alice.on('When?', 'Remove here');
    await alice.message('When?').waitFor({ state: 'detached' });
    expect(await bob.texts()).to.eql(['When?', 'This message was deleted']);
  });

  it('sends with the timer that is set, and drops a message whose time is over', async () => {
    const [alice, bob] = [await stage.person('alice'), await stage.peer('bob')];
    await alice.start('bob');
    await alice.page.getByLabel('Disappearing messages').selectOption('5 minutes');
    await alice.say('For now');
    await alice.sees('For now', 'disappears');
    const [received] = await timelineOnce(bob, 'alice', ({ length }) => length);
    expect(received.expiresInMs).to.equal(300_000);

    await alice.open('echo');
    await bob.send('alice', 'Brief', { expiresInMs: 1000 });
    await alice.listed('bob').getByText('Brief').waitFor();
    await alice.open('bob');
    await alice.listed('bob').getByText('For now').waitFor();
    await alice.sees('For now');
    await alice.hides('Brief');
  });

  it('carries a photo and a file, with progress both ways', async () => {
    const [alice, bob] = [await stage.person('alice'), await stage.person('bob')];
    const file = randomBytes(20_000_000);
    await alice.start('bob');
    await bob.start('alice');
    await alice.attach('hut.png', 'image/png', await photoBy(alice));
    await alice.say('Look');
    for (const { log } of [alice, bob]) {
      const width = await log
        .getByRole('img', { name: 'hut.png' })
        .evaluate((img: any) => img.decode().then(() => img.naturalWidth));
      expect(width).to.equal(528);
    }

    await alice.attach('route.bin', 'application/x-route', file);
    // On loopback, a bar can come and go between two of Playwright's looks.
    for (const { page } of [alice, bob]) {
      await page.evaluate(`{
        globalThis.bars = new Set();
        const note = () => document.querySelectorAll('progress').forEach((bar) => bars.add(bar.ariaLabel + ' ' + bar.max));
        new MutationObserver(note).observe(document.body, { subtree: true, childList: true, attributes: true });
      }`);
    }
    await alice.click('Send');
    const [download] = await Promise.all([bob.page.waitForEvent('download'), bob.click(/^Save route.bin/)]);
    expect(await alice.page.evaluate('[...bars]')).to.include(`Upload ${file.length}`);
    expect(await bob.page.evaluate('[...bars]')).to.include(`Download ${file.length}`);
    await bob.log.getByRole('progressbar').waitFor({ state: 'detached' });
    expect(download.suggestedFilename()).to.equal('route.bin');
    expect((await readFile(await download.path())).equals(file)).to.equal(true);
  });

  it("keeps a peer's text, names and files harmless", async () => {
    const markup = '<img src=x onerror=alert(1)> {{ 1 + 1 }}';
    const [alice, mallory] = [await stage.person('alice'), await stage.peer('<b>mallory')];
    const svg = '<svg xmlns="http://www.w3.org/2000/svg" onload="alert(1)"/>';
    const attachments = [
      new File([svg], 'drawing.svg', { type: 'image/svg+xml' }),
      new File([`<script>alert(1)</script>`], 'page.png', { type: 'image/png' }),
      new File(['x'], '../photo\u202egnp.exe', { type: 'text/html' }),
    ];
    await mallory.send('alice', markup, { attachments });
    await mallory.send('alice', Uint8Array.of(0, 255));
    await mallory.groups.create({ title: '<i>\u202eTitle', members: ['alice'] });

    await alice.listed('<i>\ufffdTitle').waitFor();
    await alice.open('<b>mallory');
    await alice.sees('(Not text)');
    expect(await alice.texts()).to.eql([markup, '(Not text)']);
    await alice.log.locator('.photo').waitFor({ state: 'detached' });
    expect(await alice.log.locator('img, iframe, object, a').count()).to.equal(0);

    const [download] = await Promise.all([alice.page.waitForEvent('download'), alice.click(/photo\ufffdgnp\.exe/)]);
    expect(download.suggestedFilename()).to.match(/^[^/\u202e]*\.exe$/);
  });
});
