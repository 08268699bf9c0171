import { expect } from 'chai';
import { pullHostedRelayAfterWake } from '../../../src/client/wake.js';
import { DOWNLOAD, fileOf, isWhole, PART } from '../attachments/support.js';
import { codeOf, current, entries, failureOf, states, texts, unread, withHistories } from './support.js';

describe('the history', () => {
  it('[V1] shows an own message at once, and then follows its state', () =>
    withHistories(async ({ devices, offline, record, settle }) => {
      const [alice, bob] = await devices('alice bob');
      const timeline = record(alice.conversations.timeline('Bob '));
      const reconnect = offline(alice.client);
      const { id } = await alice.enqueue('bob', 'hello', { contentType: 'text/plain', clientMessageId: 'one' });
      expect(entries(alice, 'bob')[0]).to.deep.include({
        id,
        clientMessageId: 'one',
        body: 'hello',
        sentTo: 'bob',
        state: 'pending',
        reactions: [],
      });
      reconnect();
      await settle();
      await bob.conversations.markRead('alice');
      await settle();

      expect(timeline.values.map(([entry]) => entry?.state)).to.eql([
        undefined,
        'pending',
        'sent',
        'delivered',
        'read',
      ]);
      expect(entries(bob, 'alice')[0]).to.include({ id, contentType: 'text/plain' }).and.not.to.have.property('state');
    }));

  it('[V1] keeps each body as it was sent', () =>
    withHistories(async ({ devices, say }) => {
      const [alice, bob] = await devices('alice bob');
      const bodies = ['', '\0\ud800 half', new Uint8Array(), Uint8Array.of(0, 255), '"'.repeat(128 * 1024)];
      for (const body of bodies) await say(alice, 'bob', body);
      expect([texts(alice, 'bob'), texts(bob, 'alice')]).to.eql([bodies, bodies]);
    }));

  it('[V1] has a message once, while its hook fails and through a crash, and acknowledges it after the hook', () =>
    withHistories(async ({ device, group, crash, settle, advance }) => {
      let isBroken = true;
      const seen: string[] = [];
      function onMessageDecrypted({ body, groupId }, { client }) {
        seen.push(texts(client, groupId ? { groupId } : 'alice').includes(body) ? body : 'missing');
        if (isBroken) throw new Error('broken');
      }
      const [alice, bob] = [await device('alice'), await device('bob', { hooks: { onMessageDecrypted } })];
      const club = await group(alice, [bob]);
      await alice.send('bob', 'direct');
      await alice.send(club, 'to all');
      await settle();
      expect([states(alice, 'bob'), states(alice, club)]).to.eql([['sent'], ['sent']]);

      crash(bob.client);
      isBroken = false;
      await bob.restart();
      await advance('1m');
      expect([texts(bob, 'alice'), texts(bob, club), unread(bob)]).to.eql([['direct'], ['to all'], [1, 1]]);
      expect([states(alice, 'bob'), states(alice, club)]).to.eql([['delivered'], ['delivered']]);
      expect(seen).not.to.include('missing');
    }));

  it("[V1] has a group's message once, in time for a command from messages$", () =>
    withHistories(async ({ devices, group, say }) => {
      const [alice, bob] = await devices('alice bob');
      const club = await group(alice, [bob]);
      bob.messages$.subscribe(() => bob.conversations.markRead(club));
      await say(alice, club, 'one');
      expect([texts(bob, club), states(alice, club), bob.faults]).to.eql([['one'], ['read'], []]);
    }));

  it('[V1] hides a message under a changed identity until that is trusted', () =>
    withHistories(async ({ device, devices, say, settle }) => {
      const [alice, bob] = await devices('alice bob');
      await say(alice, 'bob', 'old');
      await alice.close();
      await say(await device('alice'), 'bob', 'new');
      expect(texts(bob, 'alice')).to.eql(['old']);
      await bob.trustIdentity(current(bob.identityChanges$));
      await settle();
      expect(texts(bob, 'alice')).to.eql(['old', 'new']);
    }));

  it('[V1] is the consumer, for a wake pull too, and leaves out ephemeral messages', () =>
    withHistories(async ({ device, record, settle }) => {
      const [alice, bob] = [await device('alice'), await device('bob', { autoStart: false })];
      expect(() => current(bob.consume()))
        .to.throw()
        .with.property('code', 'CONSUMER_EXISTS');
      const watched = record(bob.messages$);
      await alice.send('bob', 'kept');
      await pullHostedRelayAfterWake({ client: bob.client });
      bob.startRelaySubscription();
      await settle();
      await alice.send('bob', 'typing', { ephemeral: true });
      await settle();
      expect([texts(bob, 'alice'), texts(alice, 'bob'), watched.values.length]).to.eql([['kept'], ['kept'], 1]);
    }));

  it('[V1] keeps nothing without the option, and says what is missing', () =>
    withHistories(async ({ devices, say, settle }) => {
      const [alice, bob] = await devices('alice bob', { history: false });
      await alice.edit(await say(alice, 'bob', 'secret'), 'secret, edited');
      await settle();
      for (const { sql } of [alice, bob]) {
        expect(sql.all('SELECT 1 FROM entries UNION SELECT 1 FROM conversations UNION SELECT 1 FROM pending')).to.eql(
          [],
        );
        expect(
          sql.all('SELECT payload FROM payloads').filter(({ payload }) => Buffer.from(payload).includes('secret')),
        ).to.eql([]);
      }
      const { conversations } = bob;
      for (const query$ of [conversations.list$, conversations.timeline('alice')])
        expect(() => current(query$)).to.throw(/history: true/);
      for (const name of ['markRead', 'search', 'remove', 'export', 'import'])
        expect(await codeOf(conversations[name]('alice')), name).to.equal('UNSUPPORTED');
    }));

  it("orders by arrival, whatever the sender's clock says, and keeps the order of what was written offline", () =>
    withHistories(async ({ devices, say, jumpWallClock, offline, advance }) => {
      const [alice, bob] = await devices('alice bob');
      for (const [text, by] of [
        ['a', '365d'],
        ['b', '-730d'],
        ['c', '365d'],
      ]) {
        jumpWallClock(alice.client, by);
        await say(alice, 'bob', text);
      }
      offline(bob.client, '1m');
      for (const text of 'def') await bob.enqueue('alice', text);
      await advance('3m');
      expect([texts(alice, 'bob').join(''), texts(bob, 'alice').join('')]).to.eql(['abcdef', 'abcdef']);
    }));

  it('puts a message that is sent again in the place of the failed one', () =>
    withHistories(async ({ device, say }) => {
      const alice = await device('alice');
      for (const body of ['one', 'one', 'two']) await failureOf(alice.send('bob', body, { clientMessageId: 'id' }));
      expect([texts(alice, 'bob'), states(alice, 'bob')]).to.eql([['two'], ['failed']]);
      await device('bob');
      await say(alice, 'bob', 'two', { clientMessageId: 'id' });
      await say(alice, 'bob', 'two', { clientMessageId: 'id' });
      expect([texts(alice, 'bob'), states(alice, 'bob')]).to.eql([['two'], ['delivered']]);
    }));

  it('takes in what was waiting when it was turned on', () =>
    withHistories(async ({ device, say, settle }) => {
      const [alice, bob] = [await device('alice'), await device('bob', { history: undefined })];
      await say(alice, 'bob', 'waiting');
      await bob.restart({ history: true });
      await settle();
      expect(texts(bob, 'alice')).to.eql(['waiting']);
    }));

  describe('files', () => {
    it('[V1] serves those that were sent or downloaded without the Relay, after a restart too', () =>
      withHistories(async ({ devices, say, offline }) => {
        const [alice, bob] = await devices('alice bob');
        await say(alice, 'bob', '', { attachments: [fileOf(2.5 * PART)] });
        const [file] = entries(bob, 'alice')[0].attachments;
        expect(await Promise.all([isWhole(bob, file), isWhole(bob, file)])).to.eql([true, true]);

        for (const device of [alice, bob]) {
          offline(device.account);
          await device.restart();
          expect(await isWhole(device, file)).to.equal(true);
        }
      }));

    it('keeps no part of a download that was given up, and falls back on the Relay for a damaged copy', () =>
      withHistories(async ({ devices, say, settle, record, traffic }) => {
        const [alice, bob] = await devices('alice bob');
        await say(alice, 'bob', '', { attachments: [fileOf(8 * PART)] });
        const [file] = entries(bob, 'alice')[0].attachments;
        const reader = (await bob.attachments.download(file)).getReader();
        await reader.read();
        await reader.cancel();
        await settle();
        expect(await bob.sql.files.list()).to.eql([]);

        await alice.sql.files.create(file.id);
        const downloads = record(traffic({ route: DOWNLOAD }));
        expect(await isWhole(alice, file)).to.equal(true);
        expect(downloads.values).not.to.be.empty;
      }));

    it('[V6] still uploads the file of a message that is removed, and then deletes it', () =>
      withHistories(async ({ devices, offline, advance }) => {
        const [alice, bob] = await devices('alice bob');
        offline(alice.client, '5s');
        await alice.enqueue('bob', 'file', { attachments: [fileOf(100)] });
        await alice.conversations.remove('bob');
        await advance('1m');
        expect(await isWhole(bob, entries(bob, 'alice')[0].attachments[0])).to.equal(true);
        expect([await alice.sql.files.list(), current(alice.conversations.list$)]).to.eql([[], []]);
      }));
  });
});
