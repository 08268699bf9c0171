import { expect } from 'chai';
import { timelineOnce, useExample } from './stage.js';

describe('the example: people, groups and devices', () => {
  const stage = useExample();

  it('runs a group, whose message is read only when all have read it', async () => {
    const [alice, bob] = [await stage.person('alice'), await stage.person('bob')];
    await stage.peer('carol');
    await alice.createGroup('Hike', 'Bob, echo,');
    await alice.say('Saturday?');
    await alice.message('Saturday?').getByRole('button', { name: 'Message actions' }).click();
    await alice.shows('echo: read');
    await alice.shows('bob: delivered');
    await alice.sees('Saturday?', 'delivered');
    await bob.open('Hike');
    await alice.sees('Saturday?', 'read');

    await alice.click('Details');
    await alice.fill('New member', 'carol');
    await alice.click('Add');
    await bob.shows('4 members');
    await alice.fill('Title', 'Climb');
    await alice.click('Rename');
    await bob.isIn('Climb');
    await alice.dialog.getByRole('listitem').filter({ hasText: 'bob' }).getByText('Make admin').click();
    await alice.shows('Make member');
    await alice.click('Leave group');
    await alice.shows('You are no longer a member');

    await bob.click('Details');
    await bob.dialog.getByRole('listitem').filter({ hasText: 'carol' }).getByText('Remove').click();
    await bob.shows('2 members');
  });

  it('keeps one conversation for every spelling of a name', async () => {
    const [alice, peer] = [await stage.person('alice'), await stage.peer('Straße ΟΔΟΣ')];
    await peer.send('alice', 'Hello');
    await alice.unread(peer.account, 1);
    await alice.click('New conversation');
    await alice.fill('Their name', 'Straße ΟΔΟΣ');
    await alice.click('Start conversation');
    await alice.unread(peer.account, 0);
    expect(await alice.page.getByRole('navigation').getByRole('button').count()).to.equal(2);
  });

  it('blocks and unblocks', async () => {
    const [alice, bob, carol] = [await stage.person('alice'), await stage.peer('bob'), await stage.peer('carol')];
    await alice.start('bob');
    await alice.click('Details');
    await alice.click('Block');
    await alice.button('Unblock').first().waitFor();
    await alice.closeDialog();
    await bob.send('alice', 'Dropped');
    await carol.send('alice', 'After it');
    await alice.unread('carol', 1);

    await alice.openAccount();
    await alice.dialog.getByRole('button', { name: 'Unblock' }).click();
    await alice.hides('You have blocked');
    await bob.send('alice', 'Heard');
    await alice.sees('Heard');
    expect(await alice.texts()).to.eql(['Heard']);
  });

  it('links a second browser, which gets the history and can be removed again', async () => {
    const [laptop, phone] = [await stage.person('alice'), await stage.visitor()];
    await laptop.say('Earlier');
    await laptop.sees('You said: Earlier');
    await laptop.openAccount();
    await laptop.click('Link a device');
    const code = await laptop.page.getByLabel('Link code').innerText();

    await phone.fill('Your name', 'alice');
    await phone.click('Start chatting');
    await phone.shows('That name is taken');
    await phone.click('I have an account on another device');
    await phone.fill('Link code', 'not the code');
    await phone.click('Link this browser');
    await phone.shows('That code does not work');
    await phone.click('Make a new account instead');
    await phone.signIn('Alice', ` ${code} `);
    await phone.open('echo');
    await phone.sees('You said: Earlier');
    await phone.say('From the phone');
    await laptop.sees('You said: From the phone');

    await laptop.dialog.getByRole('listitem').filter({ hasNotText: 'this browser' }).getByText('Remove').click();
    await phone.click('Erase its messages and start again');
    await phone.button('Start chatting').waitFor();
  });

  it('signs out by removing its own device, and deletes an account in all its tabs', async () => {
    const [laptop, phone] = [await stage.person('alice'), await stage.visitor()];
    await laptop.openAccount();
    await laptop.click('Link a device');
    await phone.signIn('alice', await laptop.page.getByLabel('Link code').innerText());
    await phone.openAccount();
    await phone.dialog.getByRole('listitem').filter({ hasText: 'this browser' }).getByText('Remove').click();
    await phone.button('Start chatting').waitFor();

    const second = await stage.secondTab(laptop);
    await second.open('echo');
    await second.field.fill('A secret draft');
    await laptop.click('Delete account');
    for (const tab of [laptop, second]) await tab.button('Start chatting').waitFor();
    expect(await second.page.evaluate('sessionStorage.length + localStorage.length')).to.equal(0);
    await laptop.signIn('alice2');
  });

  it('shows the safety number that the other side has, and refuses a name that nobody has', async () => {
    const [alice, bob] = [await stage.person('alice'), await stage.peer('bob')];
    await alice.click('New conversation');
    await alice.fill('Their name', 'nobody');
    await alice.click('Start conversation');
    await alice.shows('Nobody has the name “nobody”.');
    await alice.closeDialog();

    await alice.start('bob');
    await alice.say('Hello');
    await timelineOnce(bob, 'alice', ({ length }) => length);
    await alice.click('Details');
    const shown = await alice.page.locator('chat-safety-number').innerText();
    expect(shown.replace(/\s/g, ''))
      .to.equal((await bob.safetyNumber('alice')).replace(/\s/g, ''))
      .and.have.length(60);
  });

  for (const [answer, last] of [
    ['They match', 'You said: Still you?'],
    ['They differ', 'not sent. You rejected their new key.'],
  ]) {
    it(`holds messages after a changed identity, until "${answer}" in any tab`, async () => {
      const first = await stage.person('alice');
      const second = await stage.secondTab(first);
      await first.say('/reinstall');
      await first.shows('Your safety number with echo has changed');
      await first.say('Still you?');
      await first.sees('Still you?', 'pending');
      expect(await first.texts()).to.eql(['/reinstall', 'Still you?']);

      await second.click('Review');
      await second.click(answer);
      for (const tab of [first, second]) await tab.hides('has changed');
      await first.shows(last);
      expect((await first.texts()).includes('I have reinstalled, so I have a new key.')).to.equal(
        answer === 'They match',
      );
    });
  }
});
