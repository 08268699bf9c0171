import { expect } from 'chai';
import { refOf } from '../../../src/client/features/groups/membership.js';
import { messageIdOf } from '../../../src/protocol/ids.js';
import { content, payloadOf, rogue, serve } from '../receiving/rogue.js';
import { codeOf, comparable, current, entries, failureOf, states, texts, withHistories } from './support.js';

const kinds = ({ updates }) => updates.map(({ kind }) => kind);
const earlyCount = ({ sql }) => sql.get('SELECT count(*) AS count FROM early_updates').count;

for (const history of [true, false]) {
  describe(`updates, ${history ? 'with' : 'without'} a history`, () => {
    for (const place of ['a direct conversation', 'a group']) {
      it(`[V3] reach every other device in ${place}, even one that has never written`, () =>
        withHistories(async ({ devices, link, group, say, settle, record }) => {
          const [alice, bob, carol] = await devices('alice bob carol', { history });
          const [tablet, laptop] = [await link(alice, { history }), await link(bob, { history })];
          const club = place === 'a group' ? await group(alice, [bob, carol]) : undefined;
          const watched = record(laptop.updates$);
          const question = await say(alice, club ?? 'bob', 'question');
          const reply = await say(bob, club ?? 'alice', 'answer', { replyTo: question.id });

          await bob.react(question, '👍');
          await settle();
          await tablet.edit(question, Uint8Array.of(1));
          await settle();
          await bob.retract(reply);
          await settle();

          const common = { ...club, messageId: question.id };
          expect(laptop.updates.map(({ at, ...update }) => (expect(at).to.be.a('number'), update))).to.eql([
            { ...common, from: { account: 'bob', deviceId: 1 }, kind: 'reaction', emoji: '👍' },
            { ...common, from: { account: 'alice', deviceId: 2 }, kind: 'edit', body: Uint8Array.of(1) },
            { ...common, from: { account: 'bob', deviceId: 1 }, kind: 'retraction', messageId: reply.id },
          ]);
          expect(watched.values).to.eql(laptop.updates);
          expect([alice, tablet, bob, carol].map(({ updates }) => updates.length)).to.eql([3, 2, 1, club ? 3 : 0]);
          expect([alice, tablet, bob, laptop, carol].flatMap(({ faults }) => faults)).to.eql([]);
          if (!history) return expect(alice.got[0].replyTo).to.equal(question.id);

          const [first, second] = entries(laptop, club ?? 'alice');
          expect(first).to.deep.include({
            body: Uint8Array.of(1),
            editedAt: laptop.updates[1].at,
            reactions: [{ account: 'bob', emoji: '👍' }],
          });
          expect(second).to.include({ body: '', retracted: true, replyTo: question.id });
          expect(comparable(bob, club ?? 'alice')).to.eql(comparable(laptop, club ?? 'alice'));
          expect(comparable(alice, club ?? 'bob')).to.eql(comparable(tablet, club ?? 'bob'));
        }));
    }

    it('[V3] count from nobody but the author, or for a reaction a participant', () =>
      withHistories(async (world) => {
        const { devices, say, settle, group } = world;
        const [alice, bob] = await devices('alice bob', { history });
        const mallory = await rogue(world, 'mallory', bob);
        const club = await group(bob, [alice, { account: 'mallory' }]);
        const [received, sent, shared] = [
          await say(alice, 'bob', 'a'),
          await say(bob, 'alice', 'b'),
          await say(alice, club, 'c'),
        ];
        await bob.stopRelaySubscription();

        const inClub = { group: refOf(bob.tables().groups.get(club.groupId)) };
        const forged: any[] = [];
        for (const { id } of [received, sent, shared]) {
          for (const where of [{}, { to: 'alice' }, inClub]) {
            for (const change of ['edit', 'retraction', 'reaction']) {
              const fields = { change, messageId: id, at: forged.length, serial: forged.length, emoji: '💀', ...where };
              forged.push(await mallory.write({ payload: payloadOf({ kind: 'update', from: 'mallory', ...fields }) }));
            }
          }
        }
        for (const notice of [
          { kind: 'read', at: 0 },
          { kind: 'progress', state: 'viewed' },
        ])
          forged.push(
            await mallory.write({
              payload: payloadOf({ ...notice, from: 'mallory', messageIds: [received.id, sent.id] }),
            }),
          );
        await serve(world, bob.client, forged);
        await settle();

        expect(new Set(bob.updates.map(({ kind, messageId, groupId }) => [kind, messageId, groupId].join()))).to.eql(
          new Set([['reaction', shared.id, club.groupId].join()]),
        );
        expect(bob.faults).to.include('INVALID_ENVELOPE');
        if (history)
          expect([texts(bob, 'alice'), texts(bob, club), states(bob, 'alice')]).to.eql([
            ['a', 'b'],
            ['c'],
            [undefined, 'delivered'],
          ]);
      }));

    it("[V3] let no new identity change the old one's messages", () =>
      withHistories(async ({ device, devices, say, settle }) => {
        const [alice, bob] = await devices('alice bob', { history, identityPolicy: 'trust-and-report' });
        const old = await say(alice, 'bob', 'old');
        await alice.close();
        const successor = await device('alice', { history });
        const own = await say(successor, 'bob', 'new');
        await successor.edit(old, 'rewritten');
        await successor.retract(old);
        await successor.edit(own, 'newer');
        await settle();
        expect(bob.updates.map(({ messageId }) => messageId)).to.eql([own.id]);
        if (history) expect(texts(bob, 'alice')).to.eql(['old', 'newer']);
      }));

    it('[V3] wait for their message, through a restart, and reach the app after it', () =>
      withHistories(async ({ device, say, settle, advance }) => {
        const order: string[] = [];
        let isBroken = true;
        const hooks = {
          onMessageDecrypted: () => (isBroken ? Promise.reject(new Error('broken')) : order.push('message')),
          onUpdate: ({ kind }) => order.push(kind),
        };
        const [alice, bob] = [await device('alice'), await device('bob', { history, hooks })];
        const message = await say(alice, 'bob', 'one');
        await alice.edit(message, 'two');
        await alice.react(message, '🎉');
        await settle();
        expect(order).to.eql([]);
        isBroken = false;
        await bob.restart();
        await advance('1m');
        expect([order, earlyCount(bob)]).to.eql([['message', 'edit', 'reaction'], 0]);
      }));

    it('[V3] reach the app neither after a later one nor after a retraction', () =>
      withHistories(async ({ devices, link, say, offline, advance }) => {
        const [phone, bob] = await devices('alice bob', { history });
        const laptop = await link(phone, { history });
        await say(laptop, 'bob', 'hello');
        const messages = [await say(phone, 'bob', 'one'), await say(phone, 'bob', 'two')];
        offline(laptop.client, '1m');
        for (const message of messages) await laptop.edit(message, 'older');
        await advance('5s');
        await phone.edit(messages[0], 'newer');
        await phone.retract(messages[1]);
        await advance('3m');
        expect(bob.updates.map(({ kind, body }) => body ?? kind)).to.eql(['newer', 'retraction']);
      }));

    it('[V6] take a retracted message from a hook that keeps failing, and wait for no discarded one', () =>
      withHistories(async ({ device, say, settle }) => {
        const hooks = { onMessageDecrypted: () => Promise.reject(new Error('broken')) };
        const [alice, bob] = [await device('alice'), await device('bob', { history, hooks })];
        const [retracted, discarded] = [await say(alice, 'bob', 'one'), await say(alice, 'bob', 'two')];
        await Promise.all([alice.retract(retracted), alice.edit(discarded, 'three')]);
        await settle();
        await bob.discard(discarded.id);
        await settle();
        expect([kinds(bob), earlyCount(bob), bob.sql.all('SELECT 1 FROM pending')]).to.eql([
          ['retraction', 'edit'],
          0,
          [],
        ]);
      }));

    it('[V6] cannot edit a message that has expired', () =>
      withHistories(async ({ devices, say }) => {
        const [alice] = await devices('alice bob', { history });
        expect(
          (await failureOf(alice.edit(await say(alice, 'bob', 'one', { expiresInMs: 1000 }), 'two'))).message,
        ).to.match(/expired/);
      }));

    it('come again while onUpdate fails, until they succeed or are discarded', () =>
      withHistories(async ({ device, say, advance, record }) => {
        const attempts: string[] = [];
        function onUpdate({ emoji }, { attempt }) {
          attempts.push(`${emoji}${attempt}`);
          if (emoji === 'never' || attempt < 3) throw new Error('broken');
        }
        const [alice, bob] = [await device('alice'), await device('bob', { history, hooks: { onUpdate } })];
        const [watched, faults] = [record(bob.updates$), record(bob.faults$)];
        const message = await say(alice, 'bob', 'one');
        await alice.react(message, 'a');
        await advance('5m');
        expect([attempts, watched.values.length]).to.eql([['a1', 'a2', 'a3'], 1]);

        await alice.react(message, 'never');
        await advance('1s');
        await bob.discard(faults.values.at(-1).messageId);
        attempts.length = 0;
        await advance('5m');
        expect(attempts).to.eql([]);
      }));
  });
}

describe('updates', () => {
  it('[V3] are capped while their messages never come, without crowding out those of others', () =>
    withHistories(async (world) => {
      const bob = await world.device('bob');
      const [mallory, carol] = [await rogue(world, 'mallory', bob), await rogue(world, 'carol', bob)];
      await bob.stopRelaySubscription();
      let serial = 0;
      const edit = (from, messageId, body) => ({
        payload: payloadOf(
          {
            kind: 'update',
            from,
            change: 'edit',
            encoding: 'utf8',
            messageId,
            at: ++serial,
            serial,
          },
          body,
        ),
      });

      await serve(world, bob.client, [
        await carol.write(edit('carol', 'a', 'first')),
        await carol.write(edit('carol', 'a', 'second')),
      ]);
      expect(earlyCount(bob)).to.equal(1);
      for (let index = 0; index < 40; index++)
        await serve(world, bob.client, [await mallory.write(edit('mallory', `m${index}`, 'x'.repeat(128 * 1024)))]);
      expect(earlyCount(bob)).to.equal(1 + 31);
      expect([bob.updates, current(bob.conversations.list$).length]).to.eql([[], 2]);

      await bob.restart({ autoStart: true });
      await world.fastForward('47d');
      expect(earlyCount(bob)).to.equal(0);
    }));

  it('[V3] are shown with their message from its first emission on', () =>
    withHistories(async (world) => {
      const bob = await world.device('bob');
      const mallory = await rogue(world, 'mallory', bob);
      await bob.stopRelaySubscription();
      const fields = {
        messageId: messageIdOf(mallory.local, 'id', 'tag'),
        at: 1,
        serial: 1,
      };
      const timeline = world.record(bob.conversations.timeline('mallory', { limit: 1 }));
      await serve(world, bob.client, [
        await mallory.write({
          payload: payloadOf({ kind: 'update', from: 'mallory', change: 'retraction', ...fields }),
        }),
      ]);
      await serve(world, bob.client, [await mallory.write({ payload: payloadOf(content('mallory'), 'regretted') })]);
      await world.settle();
      expect(timeline.values.map(([{ body }]) => body)).to.eql(['hello', '']);
      expect(kinds(bob)).to.eql(['retraction']);
    }));

  it('[V3] take a reaction back, replace it, and end at a retraction', () =>
    withHistories(async ({ devices, say, settle }) => {
      const [alice, bob] = await devices('alice bob');
      const message = await say(alice, 'bob', 'one');
      const reactions = async () => (
        await settle(),
        [alice, bob].map((device, index) =>
          entries(device, index ? 'alice' : 'bob')[0]
            .reactions.map(({ emoji }) => emoji)
            .join(''),
        )
      );
      await Promise.all([bob.react(message, '👍'), bob.react(message, '❤️'), alice.react(message, '🙂')]);
      expect(await reactions()).to.eql(['🙂❤️', '🙂❤️']);
      await bob.react(entries(bob, 'alice')[0], null);
      expect(await reactions()).to.eql(['🙂', '🙂']);
      await Promise.all([alice.retract(message), alice.edit(message, 'back'), bob.react(message, '👍')]);
      expect([await reactions(), texts(alice, 'bob'), texts(bob, 'alice')]).to.eql([['', ''], [''], ['']]);
    }));

  it('are queued offline, and outlast a crash', () =>
    withHistories(async ({ devices, group, say, offline, crash, advance }) => {
      const [alice, bob] = await devices('alice bob');
      const club = await group(alice, [bob]);
      const messages = [await say(alice, 'bob', 'one'), await say(alice, club, 'one')];
      offline('alice', '1h');
      for (const message of messages) await alice.edit(message, 'two');
      crash(alice.client);
      await alice.restart();
      await advance('70m');
      expect([texts(bob, 'alice'), texts(bob, club)]).to.eql([['two'], ['two']]);
    }));

  it('find a device that was linked since the last message, beside one that was never heard from', () =>
    withHistories(async ({ devices, link, say, settle }) => {
      const [alice, bob] = await devices('alice bob', { deliveryReceipts: 'off' });
      const message = await say(alice, 'bob', 'one');
      const laptop = await link(bob);
      await settle();
      await alice.edit(message, 'two');
      await settle();
      expect([texts(bob, 'alice'), texts(laptop, 'alice')]).to.eql([['two'], ['two']]);
    }));

  it('[Y6] are given up, with a fault, for a device that stays silent for 14 days', () =>
    withHistories(async ({ device, say, fastForward }) => {
      const [alice] = [await device('alice'), await device('bob', { autoStart: false })];
      await alice.retract(await say(alice, 'bob', 'one'));
      await fastForward('13d');
      expect(alice.faults).to.eql([]);
      await fastForward('2d');
      expect(alice.faults).to.eql(['SEND_EXPIRED']);
    }));

  it('do not leave without their message', () =>
    withHistories(async ({ devices, say, offline, advance }) => {
      const [alice, bob] = await devices('alice bob');
      await say(alice, 'bob', 'one');
      offline('alice', '5s');
      await advance('1s');
      const { clientMessageId } = await alice.enqueue('bob', 'two', { attachments: [new Blob(['file'])] });
      await alice.edit(entries(alice, 'bob')[1], 'three');
      expect(await alice.cancel(clientMessageId)).to.equal(true);
      await advance('1m');
      await alice.retract(entries(alice, 'bob')[1]);
      await advance('1m');
      expect([texts(bob, 'alice'), earlyCount(bob)]).to.eql([['one'], 0]);
    }));

  it('[V6] show an edit to no later member, and keep it on a later device no longer than its timer', () =>
    withHistories(async ({ devices, link, group, say, settle, advance }) => {
      const [alice, bob, carol] = await devices('alice bob carol');
      const club = await group(alice, [bob]);
      const message = await say(alice, club, 'one', { expiresInMs: 60_000 });
      await alice.groups.addMembers(club.groupId, ['carol']);
      const laptop = await link(bob);
      await alice.edit(message, 'two');
      await settle();
      expect([texts(bob, club), earlyCount(carol), earlyCount(laptop)]).to.eql([['two'], 0, 1]);
      await advance('50s');
      expect(earlyCount(laptop)).to.equal(0);
    }));

  it('are named in a fault when they cannot leave', () =>
    withHistories(async ({ devices, group, say, offline, advance, record }) => {
      const [alice, bob] = await devices('alice bob');
      const club = await group(bob, [alice]);
      const message = await say(alice, club, 'one');
      const faults = record(alice.faults$);
      offline('alice', '5s');
      await alice.retract(message);
      await bob.groups.removeMembers(club.groupId, ['alice']);
      await advance('1m');
      expect(faults.values.at(-1)).to.include({ code: 'NOT_A_MEMBER', messageId: message.id });
    }));

  it('go to no member who was removed meanwhile, and count from none', () =>
    withHistories(async ({ devices, group, say, settle }) => {
      const [alice, bob, carol] = await devices('alice bob carol');
      const club = await group(alice, [bob, carol]);
      const message = await say(bob, club, 'one');
      await bob.stopRelaySubscription();
      await alice.groups.removeMembers(club.groupId, ['carol']);
      await bob.edit(message, 'two');
      await settle();
      expect([texts(alice, club), texts(carol, club)]).to.eql([['two'], ['one']]);
      expect(await codeOf(carol.react(message, '👍'))).to.equal('NOT_A_MEMBER');
    }));

  it('name what is wrong with their input', () =>
    withHistories(async ({ devices, say }) => {
      const [alice, bob] = await devices('alice bob');
      const message = await say(alice, 'bob', 'one');
      const refused = [
        [bob.edit(message, 'two'), /Only the account/],
        [bob.retract({ ...message, sender: bob, sentTo: 'alice' }), /another account/],
        [alice.react({ ...message, sentTo: undefined }, '👍'), /sentTo/],
        [alice.react({ ...message, sentTo: 'carol' }, '👍'), /another conversation/],
        [alice.react(message), /emoji/],
        [alice.react(message, 'x'.repeat(65)), /64/],
        [alice.react(message.id, '👍'), /an entry of the history/],
        [alice.edit(message, 'x'.repeat(200_000)), /limit/],
        [alice.send('bob', 'x', { replyTo: message }), /replyTo/],
        [alice.send('bob', 'x', { expiresInMs: 0 }), /expiresInMs/],
      ].map(async ([command, message]) => expect((await failureOf(command)).message).to.match(message));
      await Promise.all(refused);
    }));

  it('[S7] count a reply and a timer towards what makes a send the same', () =>
    withHistories(async ({ devices }) => {
      const [alice] = await devices('alice bob');
      const options = { clientMessageId: 'id', replyTo: 'a', expiresInMs: 1000 };
      await alice.enqueue('bob', 'one', options);
      await alice.enqueue('bob', 'one', options);
      for (const change of [{ replyTo: 'b' }, { expiresInMs: undefined }])
        expect(await codeOf(alice.enqueue('bob', 'one', { ...options, ...change }))).to.equal(
          'CLIENT_MESSAGE_ID_CONFLICT',
        );
    }));
});
