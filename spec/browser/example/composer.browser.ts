import { expect } from 'chai';
import { timelineOnce, useExample } from './stage.js';

describe('the example: the composer', () => {
  const stage = useExample();
  let alice, bob;

  beforeEach(async () => {
    [alice, bob] = [await stage.person('alice'), await stage.peer('bob')];
    await alice.start('bob');
  });
  const received = async (count: number) =>
    (await timelineOnce(bob, 'alice', ({ length }) => length >= count)).map(({ body }) => body);

  it('sends on Enter only, and keeps lines, long pastes and the direction of the text', async () => {
    const { keyboard } = alice.page;
    const list = Array.from({ length: 2000 }, (_, index) => `- item ${index}`).join('\n');
    await alice.field.fill('One');
    await alice.field.dispatchEvent('keydown', { key: 'Enter', isComposing: true });
    await keyboard.press('Shift+Enter');
    await keyboard.type('Two\n \n');
    await alice.page.context().grantPermissions(['clipboard-write']);
    await alice.page.evaluate((text) => navigator.clipboard.writeText(text), list);
    await keyboard.press('ControlOrMeta+A');
    await keyboard.press('ControlOrMeta+V');
    await keyboard.type('\na\nb\nc\n');
    expect(await received(5)).to.eql(['One\nTwo', list, 'a', 'b', 'c']);

    await alice.field.fill('שלום');
    expect(await alice.field.evaluate((field) => getComputedStyle(field).direction)).to.equal('rtl');
  });

  it('keeps a draft through a switch of conversation and a reload', async () => {
    await alice.field.fill('For Bob');
    await alice.open('echo');
    expect(await alice.field.inputValue()).to.equal('');
    await alice.page.goBack();
    await alice.isIn('bob');
    expect(await alice.field.inputValue()).to.equal('For Bob');

    await alice.page.reload();
    await alice.isIn('bob');
    await alice.click('Send');
    expect(await received(1)).to.eql(['For Bob']);
  });

  it('gives back what the outbox refuses, and says why until it is changed', async () => {
    const tooLong = 'long '.repeat(30_000);
    await alice.say(tooLong);
    await alice.shows('The message is longer than 128 KiB');
    expect(await alice.field.inputValue()).to.equal(tooLong);

    await alice.field.fill('Short');
    await alice.hides('The message is longer');
    await alice.attach('empty.txt', 'text/plain', Buffer.alloc(0));
    await alice.click('Send');
    await alice.page.getByRole('alert').getByText(/empty/).waitFor();
    await alice.open('echo');
    await alice.listed('bob').getByText('Not sent').click();
    await alice.page.getByRole('alert').getByText(/empty/).waitFor();
    await alice.click('Remove empty.txt');
    await alice.click('Send');
    expect(await received(1)).to.eql(['Short']);
  });

  it('saves an edit once, and neither sends the waiting draft nor loses what is typed next', async () => {
    await alice.say('Frist');
    await alice.field.fill('Unfinished');
    await alice.on('Frist', 'Edit');
    await alice.field.fill('First');
    // All in one task, as if faster than any rendering or answer.
    await alice.field.evaluate((field) => {
      for (let presses = 0; presses < 2; presses++) field.dispatchEvent(new KeyboardEvent('keydown', { key: 'Enter' }));
    });
    await alice.page.keyboard.type(', now done\n');
    const entries = await timelineOnce(bob, 'alice', (entries) => entries.length === 2 && entries[0].editedAt);
    expect(entries.map(({ body }) => body)).to.eql(['First', 'Unfinished, now done']);
  });

  it('keeps an edit through a reload, and refuses it once its message is deleted', async () => {
    await alice.say('Old');
    await alice.on('Old', 'Edit');
    await alice.field.fill('New');
    await alice.page.reload();
    await alice.on('Old', 'Delete for everybody');
    await alice.field.press('Enter');
    await alice.shows('That message is no longer here');
    expect(await alice.field.inputValue()).to.equal('New');
  });

  it('keeps no text of a deleted message in a reply or in search results', async () => {
    const { id } = await bob.send('alice', 'Secret 1234');
    await bob.send('alice', 'Later');
    await alice.on('Secret', 'Reply');
    await alice.fill('Search', '1234');
    await alice.listed('bob').getByText('Secret').waitFor();
    await bob.retract({ id, sender: bob, sentTo: 'alice' });
    await alice.hides('Secret');
  });

  it('says why a message failed after it had left the composer', async () => {
    await bob.deleteAccount();
    await alice.say('Anybody?');
    await alice.sees('Anybody?', 'failed');
    await alice.shows('not sent. Nobody has that name.');
  });
});
