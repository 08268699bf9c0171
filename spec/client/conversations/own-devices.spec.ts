import { expect } from 'chai';
import { entries, states, unread, withHistories } from './support.js';

describe("an account's devices", () => {
  it('[V4] have read on all what one has read, however it was marked, and offline too', () =>
    withHistories(async ({ device, devices, link, group, say, settle, offline, advance }) => {
      const [alice, phone] = await devices('alice bob');
      const [laptop, bot] = [await link(phone), await link(phone, { history: false })];
      const club = await group(alice, [phone]);
      for (const text of 'abcd') await say(alice, 'bob', text);
      const shared = await say(await device('carol'), 'bob', 'e').then(() => say(alice, club, 'f'));
      const [first, second, third] = entries(phone, 'alice');

      await phone.markRead([{ sender: first.sender, clientMessageId: first.clientMessageId }]);
      await laptop.markViewed([second]);
      await bot.markRead([third]);
      await settle();
      expect([unread(phone), unread(laptop), states(alice, 'bob')]).to.eql([
        [1, 1, 1],
        [1, 1, 1],
        ['read', 'viewed', 'read', 'delivered'],
      ]);

      offline(laptop.client, '1m');
      await laptop.conversations.markRead(club);
      expect([unread(phone), unread(laptop)]).to.eql([
        [1, 1, 1],
        [0, 1, 1],
      ]);
      await advance('3m');
      expect([unread(phone), states(alice, club)]).to.eql([[0, 1, 1], ['read']]);
      expect(bot.updates.map(({ messageId }) => messageId)).to.have.members([first.id, second.id, shared.id]);
      expect(bot.updates.at(-1)).to.deep.include({ kind: 'read', from: { account: 'bob', deviceId: 2 }, ...club });
    }));

  it('[V4] count a message as read that was read elsewhere before it came', () =>
    withHistories(async ({ devices, link, say, settle, advance }) => {
      const [alice, phone] = await devices('alice bob');
      const laptop = await link(phone);
      await say(alice, 'bob', 'first');
      laptop.sql.run(
        "UPDATE sessions SET record = x'00' WHERE account_id <> (SELECT account_id FROM contacts WHERE record ->> 'name' = 'bob')",
      );
      await alice.send('bob', 'resent');
      await alice.stop();
      await settle();
      await phone.conversations.markRead('alice');
      await settle();
      expect(entries(laptop, 'alice')).to.have.length(1);
      alice.startRelaySubscription();
      await advance('2m');
      expect([entries(laptop, 'alice').length, unread(laptop)]).to.eql([2, [0]]);
    }));

  it("[V4] show a group's message as read once all its recipients have read it", () =>
    withHistories(async ({ device, devices, link, group, say, settle }) => {
      const [sender, bob, carol] = [await device('alice', { history: false }), ...(await devices('bob carol'))];
      const tablet = await link(sender);
      const club = await group(sender, [bob, carol]);
      await carol.stopRelaySubscription();
      await say(sender, club, 'one');
      await say(tablet, club, 'two', { clientMessageId: 'two' });
      const after = async (step) => (await step(), await settle(), states(tablet, club));

      expect(await after(() => bob.conversations.markRead(club))).to.eql(['sent', 'sent']);
      expect(await tablet.deliveryOf('two')).to.eql([
        { account: 'bob', state: 'read' },
        { account: 'carol', state: 'sent' },
      ]);
      expect(await after(() => carol.startRelaySubscription())).to.eql(['delivered', 'delivered']);
      expect(await after(() => carol.conversations.markRead(club))).to.eql(['read', 'read']);
    }));

  it('[V4] tell a device that had not been heard from yet of the states that it missed', () =>
    withHistories(async ({ devices, link, group, say, settle, intercept }) => {
      const [phone, bob] = await devices('alice bob');
      const climbers = await group(phone, [bob]);
      // Linked by a device without a history, the laptop gets no copy of one, which would bring the states along.
      const terminal = await link(phone, { history: false });
      await settle();
      const letLaptopPost = intercept({ route: 'delivery/send' }, (request, forward) =>
        request.account === 'alice' && request.deviceId === 3 ? { status: 503, code: 'RELAY_UNAVAILABLE' } : forward(),
      );
      const laptop = await link(terminal);
      await say(phone, climbers, 'one');
      await bob.conversations.markRead(climbers);
      await settle();
      expect(states(laptop, climbers)).to.eql(['sent']);
      letLaptopPost();
      for (let wait = 0; wait < 4; wait++) await settle();
      expect(states(laptop, climbers)).to.eql(['read']);
    }));

  it('[V4] learn of a read receipt while the sending device is away, and weeks after the send', () =>
    withHistories(async ({ devices, link, say, settle, fastForward }) => {
      const [phone, bob] = await devices('alice bob');
      const laptop = await link(phone);
      await say(laptop, 'bob', 'one');
      await say(phone, 'bob', 'two');
      await fastForward('16d');
      await phone.stop();
      await bob.conversations.markRead('alice');
      await settle();
      expect(states(laptop, 'bob')).to.eql(['read', 'read']);
      phone.startRelaySubscription();
      await settle();
      expect(states(phone, 'bob')).to.eql(['read', 'read']);
    }));
});
